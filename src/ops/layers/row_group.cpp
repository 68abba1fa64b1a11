#include "ops/layers/row_group.hpp"

#include <bit>

#include "core/arithmetic.hpp"

namespace cnn {
namespace {

/// Enough loads in flight to hide their latency, and few enough to keep in registers.
constexpr std::size_t loads_per_member = 4;
/// Enough to make up for starting one of a CPU's work-groups.
constexpr std::size_t loads_per_cpu_item = 512;

bool has_16_bit_input(const Task& task) { return size_of(task.input().element) == 2; }

}  // namespace

RowGroup::RowGroup(const Task& task, std::size_t loads)
    : group_size(usual_group_size(task.device)),
      size(static_cast<int>(
          std::min<std::size_t>(std::bit_ceil(divide_up(loads, loads_per_member)), group_size))),
      rows_each(task.device.is_cpu() ? static_cast<int>(divide_up(loads_per_cpu_item, loads)) : 1),
      // Inline PTX is proved by a trial, which exists only where tensor cores are used.
      instructions(task.device.has(Instructions::mma_sync) && has_16_bit_input(task)
                       ? Instructions::mma_sync
                       : Instructions::portable) {}

int RowGroup::vector_width_for(const Task& task) {
  return !task.device.is_cpu() && has_16_bit_input(task) ? piece_bytes / 2
                                                         : vector_width(task.device);
}

Source RowGroup::source(const Task& task) const {
  const Sizes sizes = Sizes::of_shapes(task.open);
  return simple_source(task)
      .define("VECTOR_WIDTH", vector_width_for(task))
      .define_code("ROW_GROUP", group_size == 1 ? literal(1) : sizes.of(size))
      .define_code("ROWS_EACH", sizes.of(rows_each))
      .define("ALONE", task.open ? group_size == 1 : size == 1)
      .define("SHUFFLE", instructions == Instructions::mma_sync);
}

Launch RowGroup::launch(std::string kernel, std::size_t rows_per_image,
                        std::vector<Argument> arguments) const {
  const std::size_t per_group = group_size / size * rows_each;
  return {std::move(kernel), group_size,
          [=](std::size_t images) { return divide_up(images * rows_per_image, per_group); },
          std::move(arguments)};
}

}  // namespace cnn
