#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "cnn/error.hpp"
#include "cnn/results.hpp"

// Where files leave a choice, one reading is taken and the others are kept, for the model's
// predictions to judge.
namespace cnn {

/// The images that labels are sought for.
struct LabelledImages {
  std::size_t total = 0;  ///< All that were found.
  std::size_t count = 0;  ///< The first so many need a label; 0 is all.
  /// One for each of the `total`, and empty for an image in a batch. None if there are no pictures.
  std::span<const std::filesystem::path> pictures;
  bool are_raw_floats = false;  ///< As in images.bin, whose labels.bin often goes on past it.

  [[nodiscard]] std::size_t wanted() const { return count == 0 ? total : count; }
};

struct RivalReading {
  std::vector<int> labels;
  std::string condition;  ///< Follows "if", as "they count from 1" does, and says what to do.
  bool starts_anywhere = false;  ///< It may hold only from a missing image on.
};

/// What ties a label to a class of the model, from the surest to the least sure.
enum class ClassesBy {
  name,    ///< That is never questioned.
  number,  ///< The model may have another numbering altogether.
  order,   ///< Nothing but the order of their names, so that any two may have changed places.
};

/// A label for each row of a file, or for each image once they are matched. -1 is no class.
struct LabelReadings {
  std::vector<int> labels;
  std::string how;  ///< In words, such as "labels.txt, by position".
  ClassesBy classes_by = ClassesBy::name;
  std::vector<RivalReading> rivals;
  std::string doubt;  ///< If not empty, why they stand only if the predictions bear them out.
};

/// Those at `places`, in every reading.
LabelReadings readings_at(const LabelReadings& readings, const std::vector<std::size_t>& places);

/// Throws an InputError if the predictions clearly favour another reading than `labels`.
void weigh_readings(std::span<const int> labels, const LabelReadings& readings,
                    const Results& results);

std::vector<std::size_t> places_from(std::size_t first, std::size_t count);
/// The place of each key when they are sorted.
std::vector<std::size_t> ranks_of(const std::vector<std::string>& keys);

}  // namespace cnn
