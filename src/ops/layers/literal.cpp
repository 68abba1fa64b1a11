#include "ops/base/algorithms.hpp"
#include "ops/layers/vector_layer.hpp"

namespace cnn {
namespace {

template <class Number>
VectorCode values_code(const Task& task, Element element,
                       const std::shared_ptr<const std::vector<Number>>& numbers) {
  const Tensor values{.shape = task.output.shape, .element = element};
  const auto fill = [values, numbers](std::span<std::byte> data) {
    std::ranges::fill(data, std::byte{});
    const auto pixels = static_cast<int>(values.shape.pixels());
    for (int index = 0; index < std::ssize(*numbers); ++index) {
      write_element(values.element, data, values.offset_of(0, index / pixels, 0, index % pixels),
                    (*numbers)[index]);
    }
  };
  return {simple_source(task).define_code("VALUES", Sizes::of_shapes(task.open).of(values)),
          "layers/literal.cl",
          {values.bytes(), fill, {"literal " + to_string(values.shape), {numbers}}}};
}

VectorCode literal_code(const Task& task, const Literal& literal) {
  return values_code(task, Element::f32, literal.weights);
}

VectorCode literal_code(const Task& task, const IntegerLiteral& literal) {
  return values_code(task, Element::i32, literal.values);
}

template <class Kind>
class LiteralLayer final : public VectorLayer<Kind> {
 public:
  explicit LiteralLayer(std::string_view name) : VectorLayer<Kind>(name, literal_code) {}

  /// It reads nothing, so it asks for no copy of its input.
  [[nodiscard]] std::vector<Layout> reads(const Task& task, int /*input*/) const override {
    const Element element = task.input().element;
    return {channels_last,        narrow(element), picture_layout,
            image_tiled(element), interleaved,     planar};
  }
};

}  // namespace

const Algorithm& literal_layer() {
  static const LiteralLayer<Literal> algorithm("literal");
  return algorithm;
}

const Algorithm& integer_literal_layer() {
  static const LiteralLayer<IntegerLiteral> algorithm("integer_literal");
  return algorithm;
}

}  // namespace cnn
