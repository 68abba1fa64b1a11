#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cnn/window.hpp"
#include "graph/view.hpp"
#include "ops/base/recipe.hpp"
#include "ops/base/task.hpp"

namespace cnn {

/// Writes a layer's numbers as OpenCL C. One that is fixed is a literal, which folds away. One that
/// is open is marked in the text, and take_sizes() then moves it to a table. So one source serves
/// both ways. Types and layouts are always literals.
class Sizes {
 public:
  /// All are fixed.
  Sizes() = default;
  /// For a layer whose weights fix its channels and its window: if the task's sizes are open, so
  /// are its heights, widths and paddings.
  static Sizes of_maps(bool open) { return {open ? Open::maps : Open::nothing, open}; }
  /// The same, with its channels and its window too.
  static Sizes of_shapes(bool open) { return {open ? Open::shapes : Open::nothing, open}; }
  /// Scales and clamps as well, whatever the task, so that many layers share one routine.
  static Sizes of_routine(const Task& task) { return {Open::everything, task.open}; }

  /// For a number that follows from a height or a width.
  [[nodiscard]] std::string of(int value) const;
  [[nodiscard]] std::string of_channels(int count) const;
  [[nodiscard]] std::string of(float value) const;
  [[nodiscard]] std::string of(const Tensor& tensor) const;
  [[nodiscard]] std::string of(const Window& window) const;
  /// For a tensor whose axes of size 1 are repeated. The compiler can tell which those are, unless
  /// an axis may be that short at some sizes only.
  [[nodiscard]] std::string of_operand(const Tensor& tensor) const;
  /// View::index_at(place), for a place within the view.
  [[nodiscard]] std::string index_in(const View& view) const;

  /// Whether the text must serve for the layer at any other size.
  [[nodiscard]] bool may_change() const { return may_change_; }

 private:
  enum class Open { nothing, maps, shapes, everything };

  Sizes(Open open, bool may_change) : open_(open), may_change_(may_change) {}

  [[nodiscard]] std::string number(int value, Open from) const;
  [[nodiscard]] std::string tensor_with(const Tensor& tensor, bool is_operand) const;

  Open open_ = Open::nothing;
  bool may_change_ = false;
};

/// Replaces each marked number by `sizes[n]`, and returns the numbers.
std::vector<std::int32_t> take_sizes(std::string& text);
/// The same for each of a recipe's sources, whose launches get the tables.
void take_sizes(Recipe& recipe);

}  // namespace cnn
