#include "ops/base/algorithms.hpp"
#include "ops/layers/vector_layer.hpp"

namespace cnn {
namespace {

VectorCode literal_code(const Task& task, const Literal& literal) {
  const Sizes sizes = Sizes::of_shapes(task.open);
  const Tensor values{task.output.shape};
  const auto fill = [values, weights = literal.weights](std::span<std::byte> data) {
    std::ranges::fill(data, std::byte{});
    const auto pixels = static_cast<int>(values.shape.pixels());
    for (int index = 0; index < std::ssize(*weights); ++index) {
      write_element(values.element, data, values.offset_of(0, index / pixels, 0, index % pixels),
                    (*weights)[index]);
    }
  };
  return {simple_source(task).define_code("VALUES", sizes.of(values)),
          "layers/literal.cl",
          {values.bytes(), fill, {"literal " + to_string(values.shape), {literal.weights}}}};
}

class LiteralLayer final : public VectorLayer<Literal> {
 public:
  LiteralLayer() : VectorLayer("literal", literal_code) {}

  /// It reads nothing, so it asks for no copy of its input.
  [[nodiscard]] std::vector<Layout> reads(const Task& task, int /*input*/) const override {
    const Element element = task.input().element;
    return {channels_last,        narrow(element), picture_layout,
            image_tiled(element), interleaved,     planar};
  }
};

}  // namespace

const Algorithm& literal_layer() {
  static const LiteralLayer algorithm;
  return algorithm;
}

}  // namespace cnn
