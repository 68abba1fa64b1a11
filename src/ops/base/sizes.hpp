#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cnn/window.hpp"
#include "ops/base/tensor.hpp"

namespace cnn {

/// Writes a layer's numbers as OpenCL C. By default they are literals, which fold away.
class Sizes {
 public:
  /// These are read from `buffers.sizes` instead, so that layers of any size share one piece of
  /// code. Types and layouts stay literals. Copies add to the same table.
  static Sizes from_table();

  [[nodiscard]] std::string of(int value) const;
  [[nodiscard]] std::string of(float value) const;
  [[nodiscard]] std::string of(const Tensor& tensor) const;
  [[nodiscard]] std::string of(const Window& window) const;
  /// For a tensor whose axes of size 1 are repeated. The compiler can tell which those are.
  [[nodiscard]] std::string of_operand(const Tensor& tensor) const;

  [[nodiscard]] const std::vector<std::int32_t>& table() const { return *table_; }

 private:
  [[nodiscard]] std::string tensor_with(const Tensor& tensor, bool shows_ones) const;

  std::shared_ptr<std::vector<std::int32_t>> table_;
};

}  // namespace cnn
