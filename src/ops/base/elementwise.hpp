#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "ops/base/sizes.hpp"
#include "ops/base/source.hpp"

// Element-wise lists as OpenCL C. Mirrors cl/base/elementwise.h.
namespace cnn {

/// Defines the macros that name the task's inputs after the first.
Source& define_operands(Source& source, const Task& task);
/// LAYER_PARAMETERS' arguments: the task's inputs, its output, and what describes the batch.
std::vector<Argument> layer_arguments(const Task& task);

/// Turns a task's lists into code, and gathers their constants in one buffer of floats.
class ListWriter {
 public:
  /// The constants start at float number `first`, a multiple of 16.
  ListWriter(const Task& task, std::size_t first, Sizes sizes)
      : inputs_(task.inputs), sizes_(sizes), size_(first) {}

  /// Statements that replace `x`, a vector of real values at `cell` and `channel` of `tensor`.
  std::string on_real_values(const ElementwiseList& list, const Tensor& tensor);
  /// The same for a list that only adds, where `x` is quantised as `tensor` is.
  [[nodiscard]] std::string on_stored_values(const ElementwiseList& list,
                                             const Tensor& tensor) const;

  /// In floats, from the buffer's start.
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Leaves the floats before the constants, and their padding, as they are.
  void write_constants(std::span<std::byte> buffer) const;
  /// A buffer of them alone, with zeros elsewhere.
  [[nodiscard]] Constant constants() const;
  [[nodiscard]] ConstantKey key() const;

 private:
  [[nodiscard]] std::string channel_in(const Tensor& operand, const Tensor& tensor) const;
  [[nodiscard]] std::string stored_operand(int input, const Tensor& tensor) const;
  std::string expression(const Elementwise& step, const Tensor& tensor);

  std::vector<Tensor> inputs_;
  Sizes sizes_;
  std::size_t size_;
  std::vector<std::pair<std::size_t, Scale>> scales_;
};

}  // namespace cnn
