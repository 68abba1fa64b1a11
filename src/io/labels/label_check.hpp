#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "cnn/error.hpp"
#include "cnn/results.hpp"

namespace cnn {

/// Another way to read the same files.
struct RivalReading {
  std::vector<int> labels;  ///< One for each image, and -1 where it gives no class.
  std::string condition;    ///< Follows "if", as "they count from 1" does, and says what to do.
  /// Whether it may hold only from some image on, as it does past an image that is missing.
  bool starts_anywhere = false;
};

/// How labels were read, and the choices that their files leave.
struct LabelReadings {
  std::string how;  ///< In words, such as "labels.txt, by position".
  std::vector<RivalReading> rivals;
  /// Whether the files only number or sort the classes, so that the model may have another order.
  bool order_is_assumed = false;
  /// If not empty, why the labels stand only if the predictions bear them out.
  std::string doubt;
  Missing way_out = Missing::nothing;
};

/// Throws an InputError if the predictions clearly favour another reading than `labels`.
void weigh_readings(std::span<const int> labels, const LabelReadings& readings,
                    const Results& results);

/// The place of each key when they are sorted.
std::vector<int> ranks_of(const std::vector<std::string>& keys);

}  // namespace cnn
