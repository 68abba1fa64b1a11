#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <vector>

#include "ops/conv/convolution.hpp"

// What the algorithms share that run a block of layers in one kernel, and keep the tensors between
// them out of memory. Mirrors cl/conv/member.h.
namespace cnn {

using LayerTest = std::function<bool(const Task&)>;

/// How many of `layers` pass `tests` in turn, where each alone reads the one before it, as its
/// first input. None is in int8 or has a prologue.
std::size_t straight_run(std::span<const Member> layers, std::initializer_list<LayerTest> tests);

/// An ungrouped 1x1 convolution of stride 1, without padding or a pool.
bool is_pointwise(const Task& task);

/// Puts a block's recipe together.
class BlockRecipe {
 public:
  /// `common` are macros for every part of the source.
  BlockRecipe(const Task& group, Settings common, Instructions instructions);

  [[nodiscard]] const Task& layer(std::size_t member) const { return layers_[member]; }
  /// The macros of a convolution among the members.
  [[nodiscard]] Source source_of(std::size_t member) const;
  /// After those of cl/conv/member.h, for each convolution.
  void add_part(const Source& source, std::string_view file) { parts_.emplace_back(source, file); }
  /// LAYER_PARAMETERS, then MEMBER_PARAMETERS: each convolution's ChannelParameters.
  [[nodiscard]] std::vector<Argument> arguments(std::initializer_list<Argument> more) const;

  /// `source` has the macros of the kernel's own file.
  Recipe finish(Source source, std::string_view file, std::vector<Launch> launches);

  Recipe recipe;

 private:
  const Task* group_;
  Settings common_;
  std::vector<Task> layers_;
  std::vector<Source::Part> parts_;
  std::vector<Argument> parameters_;
};

/// What LAYER_PARAMETERS calls a task's input.
std::string kernel_input_name(std::size_t input);

}  // namespace cnn
