#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace cnn {

/// A walk through a flat array as nested loops, the last the fastest: NumPy's strides.
struct View {
  struct Axis {
    int size = 1;
    int stride = 1;

    bool operator==(const Axis&) const = default;
  };

  std::vector<Axis> axes;
  int offset = 0;

  /// Every index below `size`, in order.
  static View whole(std::size_t size) { return View{{{static_cast<int>(size), 1}}}.simplified(); }
  /// The walk that visits just these indices in turn, if there is one.
  static std::optional<View> visiting(std::span<const int> indices);

  /// The index that its `step`th step visits.
  [[nodiscard]] int index_at(int step) const;
  /// The same walk in the fewest loops.
  [[nodiscard]] View simplified() const;
  /// The loops that make up each axis of a tensor of these `sizes`, if they part that way.
  [[nodiscard]] std::optional<std::vector<std::vector<Axis>>> split(
      std::span<const int> sizes) const;
  /// Whether it visits each index below `size` once, by positive strides.
  [[nodiscard]] bool covers(std::size_t size) const;
  /// Where this walks through what `inner` visited, the walk through the array that `inner` read.
  /// Empty unless its loops part as those of `inner` do, and go forwards or stand still.
  [[nodiscard]] std::optional<View> after(const View& inner) const;
  /// The same, and empty unless this covers `inner`.
  [[nodiscard]] std::optional<View> through(const View& inner) const;
  /// In maps of `pixels` flattened as [channel][y][x], whether every channel that it visits is a
  /// multiple of `multiple`. It may say no when it cannot tell.
  [[nodiscard]] bool starts_vectors(int pixels, int multiple) const;
  /// Throws an InputError unless it takes `steps` steps, all to indices below `limit`.
  void check(std::size_t steps, std::size_t limit) const;

  bool operator==(const View&) const = default;
};

}  // namespace cnn
