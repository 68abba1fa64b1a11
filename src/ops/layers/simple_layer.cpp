#include "ops/layers/simple_layer.hpp"

#include <fmt/format.h>

#include "core/arithmetic.hpp"
#include "ops/base/elementwise.hpp"

namespace cnn {

Source simple_source(const Task& task) {
  const Sizes sizes = Sizes::of_shapes(task.open);
  Source source(task.device);
  return define_operands(source, task)
      .define_code("INPUT", sizes.of(task.input()))
      .define_code("SECOND", sizes.of(task.inputs.back()))
      .define_code("OUTPUT", sizes.of(task.output))
      .define("LOW", task.layer.clamp.low)
      .define("HIGH", task.layer.clamp.high);
}

Recipe simple_recipe(const Task& task, const std::string& kernel, const Source& source,
                     const PerBatch& indices) {
  return {.source = source.text_of("layers/" + kernel + ".cl"),
          .launches = {launch_over(task.device, kernel,
                                   indices ? indices : vectors_of(task.device, task.output),
                                   layer_arguments(task))}};
}

Source& define_norm(Source& source, const LayerNorm& norm) {
  const bool is_plain = norm.least_deviation == 0 && norm.added_deviation == 0;
  return source.define("CENTRED", norm.centred)
      .define_code("NORM_FACTOR(square)",
                   is_plain
                       ? "rsqrt(square)"
                       : fmt::format("(1 / (LARGER(sqrt(square), {}) + {}))",
                                     literal(norm.least_deviation), literal(norm.added_deviation)));
}

Constant float_constant(const std::vector<Parameters>& parts, std::size_t multiple) {
  std::size_t count = 0;
  for (const Parameters& part : parts) count += round_up(part->size(), multiple);
  return {sizeof(float) * count,
          [parts, multiple](std::span<std::byte> data) {
            std::ranges::fill(data, std::byte{});
            for (const Parameters& part : parts) {
              std::ranges::copy(std::as_bytes(std::span(*part)), data.begin());
              data = data.subspan(sizeof(float) * round_up(part->size(), multiple));
            }
          },
          {fmt::format("floats in runs of {}", multiple), {parts.begin(), parts.end()}}};
}

}  // namespace cnn
