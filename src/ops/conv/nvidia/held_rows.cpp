#include "ops/conv/nvidia/held_rows.hpp"

#include "core/arithmetic.hpp"

namespace cnn {

bool is_held_member(const Task& task, Element element) {
  constexpr int most_parameter_bytes = 6 << 10;
  return obstacle_to_tensor_cores(task, Instructions::wgmma).empty() && size_of(element) <= 2 &&
         task.input().element == element && task.output.element == element &&
         task.convolution()->groups == 1 && task.convolution()->prologue.empty() &&
         !task.convolution()->pooled &&
         used_parameter_bytes(task).value_or(most_parameter_bytes + 1) <= most_parameter_bytes;
}

bool ignores_cells(const Task& task) {
  const auto is_by_pixel = [](const Elementwise& step) {
    const auto* scale = std::get_if<Scale>(&step.operation);
    return scale != nullptr && scale->shape.pixels() > 1;
  };
  return task.inputs.size() == 1 && std::ranges::none_of(task.convolution()->epilogue, is_by_pixel);
}

Constant held_weights(const Task& task, std::string_view packing, int chunks, Left left,
                      std::function<WeightPlace(int term)> place_of) {
  const int bytes = size_of(task.input().element);
  const int matrices = divide_up(task.output.shape.channels, pass_channels) * chunks;
  // An instruction takes two words of each lane's piece, and counts the lanes first.
  const auto byte_in_row = [left](int byte) {
    if (left != Left::cells_in_registers) return byte;
    return byte / 4 % 4 * piece_bytes + byte / piece_bytes * 4 + byte % 4;
  };
  return packed_weights(
      task, fmt::format("held {}", packing), std::size_t{1} * matrices * held_matrix_bytes / bytes,
      [=, place_of = std::move(place_of)](WeightWriter& writer) {
        for (int matrix = 0; matrix < matrices; ++matrix) {
          for_swizzled_pieces(pass_channels, chunk_bytes, [&](int column, int piece) {
            const int output =
                matrix / chunks * pass_channels + channel_in_column(column, piece_bytes / bytes);
            for (int byte = piece * piece_bytes; byte < (piece + 1) * piece_bytes; byte += bytes) {
              const auto [input, tap] =
                  place_of((matrix % chunks * chunk_bytes + byte_in_row(byte)) / bytes);
              writer.put(output, input, tap);
            }
          });
        }
      });
}

BlockRecipe held_block(const Task& group, Settings settings) {
  settings["staged_parameters"] = 1;
  return {group, std::move(settings), Instructions::wgmma};
}

void add_held_member(BlockRecipe& block, std::size_t member, const std::string& role,
                     int held_input) {
  const Element element = block.layer(member).input().element;
  block.add_part(block.source_of(member)
                     .define("ELEMENT", static_cast<int>(element))
                     .define("PARAMETER_PIECES",
                             used_parameter_bytes(block.layer(member)).value() / piece_bytes)
                     .define("HELD_INPUT", held_input)
                     .define_code("ROLE", role)
                     .define_code("HELD_PRODUCT(sums, left, right)",
                                  wgmma_code(element, pass_channels, Left::cells_in_registers)),
                 "conv/nvidia/held_member.h");
}

std::size_t tiles_per_image(const Task& group, Extent tile) {
  return std::size_t{1} * divide_up(group.output.shape.height, tile.height) *
         divide_up(group.output.shape.width, tile.width);
}

Launch held_launch(const Task& group, const Settings& settings, Extent tile,
                   std::vector<Argument> arguments) {
  Launch launch = persistent_launch(
      group.device,
      [tiles = tiles_per_image(group, tile)](std::size_t images) { return images * tiles; },
      std::move(arguments));
  launch.group_size = 128 * settings.at("warpgroups");
  return launch;
}

}  // namespace cnn
