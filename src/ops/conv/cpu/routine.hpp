#pragma once

#include <map>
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
  std::size_t grain = 0;  ///< If set, a job may be any multiple of it, up to `units`.
};

/// A function that does any job of one layer, and all that it reads beside the layer's inputs.
struct Routine {
  /// Sets the text and the sizes, from a file of cl/ that defines `routine`.
  void write(const Capabilities& device, const Source& source, std::string_view file);

  std::string text;
  std::vector<std::int32_t> sizes;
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

/// What names a routine within a program.
int routine_number(const std::string& text);

/// The source of cl/conv/cpu/links.cl's kernel. One holds all of a model's routines, so that it is
/// built once.
class RoutineProgram {
 public:
  void add(std::span<const Recipe> recipes);
  /// Gives it to those of the recipes that have routines, once they have been added.
  void lend_to(const Capabilities& device, std::span<Recipe> recipes);

 private:
  std::map<int, ProgramText> routines_;  ///< By their numbers.
  ProgramText source_;
};

/// Gives a recipe of routines the lender's program if that has them all, and else one of its own.
void borrow_program(const Capabilities& device, Recipe& recipe, const Recipe& lender = {});

}  // namespace cnn
