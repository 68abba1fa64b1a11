#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ops/base/algorithm.hpp"
#include "ops/base/sizes.hpp"
#include "ops/base/source.hpp"

// How layers run on a CPU. Mirrors cl/conv/cpu/cpu.h.
namespace cnn {

/// How a layer is shared out. Its units, usually cells, are counted through the batch.
struct Jobs {
  int image_group = 1;  ///< The batch is rounded up to this.
  std::size_t image_units = 1;
  std::size_t units = 1;  ///< In one job, as are the output channels.
  int channels = 0;
};

/// A function that does any job of one layer, and all that it reads beside the layer's inputs.
struct Routine {
  std::string text;
  Sizes sizes;
  Jobs jobs;
  Constant parameters;
  Constant weights;
  Constant padding;
  std::size_t scratch_bytes = 0;  ///< For each core.
  Instructions instructions = Instructions::portable;
};

/// For the algorithms whose layers can be links of a chain or a block.
class RoutineWriter {
 public:
  virtual ~RoutineWriter() = default;

  [[nodiscard]] virtual Routine routine(const Task& task, const Settings& settings) const = 0;
  /// Whether its units are cells in their usual order, and any whole rows make a job.
  [[nodiscard]] virtual bool takes_rows(const Settings& /*settings*/) const { return true; }
};

/// Null unless the member's own choice is such an algorithm.
const RoutineWriter* routine_writer_of(const Member& member);

/// Routine::text, for a file of cl/ that defines `routine`.
std::string routine_text(const Capabilities& device, const Sizes& sizes, Source source,
                         std::string_view file);
/// What names a routine within a program.
int routine_number(const std::string& text);

/// The source of cl/conv/cpu/links.cl's kernel with these routines.
std::string program_of(const Capabilities& device, const std::set<std::string>& routines);
/// Gives all recipes that are made of routines one source, which is then built once.
void share_program(const Capabilities& device, std::span<Recipe> recipes);

/// Gives the recipe the lender's program, if that has all of its routines.
void borrow_program(Recipe& recipe, const Recipe& lender);

}  // namespace cnn
