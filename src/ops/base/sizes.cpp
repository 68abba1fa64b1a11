#include "ops/base/sizes.hpp"

#include <fmt/ranges.h>

#include <bit>

#include "ops/base/source.hpp"

namespace cnn {

Sizes Sizes::from_table() {
  Sizes sizes;
  sizes.table_ = std::make_shared<std::vector<std::int32_t>>();
  return sizes;
}

std::string Sizes::of(int value) const {
  if (!table_) return literal(value);
  table_->push_back(value);
  return fmt::format("(buffers).sizes[{}]", table_->size() - 1);
}

std::string Sizes::of(float value) const {
  return table_ ? fmt::format("as_float({})", of(std::bit_cast<int>(value))) : literal(value);
}

std::string Sizes::of(const Tensor& tensor) const { return tensor_with(tensor, false); }

std::string Sizes::of_operand(const Tensor& tensor) const {
  return tensor_with(tensor, table_ != nullptr);
}

std::string Sizes::tensor_with(const Tensor& tensor, bool shows_ones) const {
  const auto axis = [&](int size) {
    if (!shows_ones) return of(size);
    return size == 1 ? literal(1) : fmt::format("LARGER({}, 2)", of(size));
  };
  const auto for_bytes = [&](auto value) {
    return tensor.element == Element::u8 ? of(value) : literal(value);
  };
  // Other layouts do not depend on the batch, so that one built kernel serves every size.
  const bool tiled = tensor.layout.order == Layout::Order::image_tiled;
  const auto [scale, zero_point] = tensor.quantisation;
  const std::vector<std::string> members{literal(static_cast<int>(tensor.element)),
                                         literal(static_cast<int>(tensor.layout.order)),
                                         axis(tensor.shape.channels),
                                         of(tensor.stored_channels()),
                                         of(tensor.pitch()),
                                         axis(tensor.shape.height),
                                         axis(tensor.shape.width),
                                         literal(tiled ? tensor.stored_images() : 0),
                                         for_bytes(scale),
                                         for_bytes(1 / scale),
                                         for_bytes(static_cast<float>(zero_point)),
                                         shows_ones ? literal(0) : of(tensor.ring_rows)};
  return fmt::format("((Tensor){{{}}})", fmt::join(members, ", "));
}

std::string Sizes::of(const Window& window) const {
  const std::vector<std::string> members{of(window.size.height),     of(window.size.width),
                                         of(window.stride.height),   of(window.stride.width),
                                         of(window.dilation.height), of(window.dilation.width),
                                         of(window.padding.top),     of(window.padding.left)};
  return fmt::format("((Window){{{}}})", fmt::join(members, ", "));
}

}  // namespace cnn
