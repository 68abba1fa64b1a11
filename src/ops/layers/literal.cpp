#include "ops/base/algorithms.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

class LiteralLayer final : public Algorithm {
 public:
  [[nodiscard]] std::string_view name() const override { return "literal"; }

  [[nodiscard]] std::string objection(const Task& task) const override {
    return task.operation<Literal>() != nullptr ? "" : "it runs only literal layers";
  }

  /// It reads nothing, so it asks for no copy of its input.
  [[nodiscard]] std::vector<Layout> reads(const Task& task, int /*input*/) const override {
    const Element element = task.input().element;
    return {channels_last,        narrow(element), picture_layout,
            image_tiled(element), interleaved,     planar};
  }

  [[nodiscard]] Recipe prepare(const Task& task, const Settings& /*settings*/) const override {
    const Tensor values{task.output.shape};
    const auto fill = [values,
                       weights = task.operation<Literal>()->weights](std::span<std::byte> data) {
      std::ranges::fill(data, std::byte{});
      const auto pixels = static_cast<int>(values.shape.pixels());
      for (int index = 0; index < std::ssize(*weights); ++index) {
        write_element(values.element, data, values.offset_of(0, index / pixels, 0, index % pixels),
                      (*weights)[index]);
      }
    };
    Recipe recipe = simple_recipe(task, "literal", simple_source(task).define("VALUES", values));
    recipe.launches.front().arguments.emplace_back(recipe.add({values.bytes(), fill}));
    return recipe;
  }
};

}  // namespace

const Algorithm& literal_layer() {
  static const LiteralLayer algorithm;
  return algorithm;
}

}  // namespace cnn
