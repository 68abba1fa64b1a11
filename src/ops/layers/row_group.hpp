#pragma once

#include "ops/layers/simple_layer.hpp"

namespace cnn {

/// How work-items share rows that they reduce. Mirrors cl/layers/row_group.h.
struct RowGroup {
  /// For rows that take `loads` loads each.
  RowGroup(const Task& task, std::size_t loads);

  /// The lanes of a vector: on a GPU, 16 bytes of 16-bit values.
  static int vector_width_for(const Task& task);

  /// simple_source(), with the row group's macros.
  [[nodiscard]] Source source(const Task& task) const;
  [[nodiscard]] Launch launch(std::string kernel, std::size_t rows_per_image,
                              std::vector<Argument> arguments) const;

  int group_size;
  int size;
  int rows_each;
  Instructions instructions;
};

}  // namespace cnn
