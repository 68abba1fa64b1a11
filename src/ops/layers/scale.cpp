#include "ops/base/algorithms.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

Constant packed_terms(const Tensor& terms, const Scale& scale) {
  return {terms.bytes(), [=](std::span<std::byte> packed) {
            std::ranges::fill(packed, std::byte{});
            const auto pixels = static_cast<int>(scale.shape.pixels());
            for (int index = 0; index < std::ssize(*scale.weights); ++index) {
              const auto offset_in = [&](int image) {
                return terms.offset_of(image, index / pixels, 0, index % pixels);
              };
              write_element(terms.element, packed, offset_in(0), (*scale.weights)[index]);
              write_element(terms.element, packed, offset_in(1), (*scale.bias)[index]);
            }
          }};
}

Recipe prepare_scale(const Task& task, const Scale& scale) {
  const Tensor terms{.shape = scale.shape, .images = 2};
  Recipe recipe = simple_recipe(task, "scale", simple_source(task).define("TERMS", terms));
  recipe.launches.front().arguments.emplace_back(recipe.add(packed_terms(terms, scale)));
  return recipe;
}

}  // namespace

const Algorithm& scale_layer() {
  static const SimpleLayer<Scale> algorithm("scale", prepare_scale);
  return algorithm;
}

}  // namespace cnn
