#include "ops/layers/simple_layer.hpp"

#include <fmt/format.h>

#include "core/arithmetic.hpp"
#include "ops/base/elementwise.hpp"

namespace cnn {

Source simple_source(const Task& task) {
  Source source(task.device);
  return define_operands(source, task)
      .define("INPUT", task.input())
      .define("SECOND", task.inputs.back())
      .define("OUTPUT", task.output)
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

Constant float_constant(const std::vector<Parameters>& parts, std::size_t multiple) {
  std::size_t count = 0;
  for (const Parameters& part : parts) count += round_up(part->size(), multiple);
  return {sizeof(float) * count, [parts, multiple](std::span<std::byte> data) {
            std::ranges::fill(data, std::byte{});
            for (const Parameters& part : parts) {
              std::ranges::copy(std::as_bytes(std::span(*part)), data.begin());
              data = data.subspan(sizeof(float) * round_up(part->size(), multiple));
            }
          }};
}

// Unsigned sums wrap around, so strides may be negative.
std::string index_expression(const View& view) {
  const View simple = view.simplified();
  std::string expression = literal(view.offset);
  std::size_t steps = 1;
  for (std::size_t axis = simple.axes.size(); axis-- > 0;) {
    const auto [size, stride] = simple.axes[axis];
    expression += fmt::format(" + (uint)(place) / {} % {} * {}", steps, size, stride);
    steps *= size;
  }
  return "(" + expression + ")";
}

}  // namespace cnn
