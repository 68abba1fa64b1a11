#include <fmt/core.h>

#include <set>

#include "core/arithmetic.hpp"
#include "core/parallel.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/nvidia/nvidia.hpp"

namespace cnn {
namespace {

/// The settings of cl/conv/nvidia/mma_block.h.
struct WarpTiling {
  static constexpr int warps = 8;

  int channel_tiles;
  int cell_tiles;
  int channel_warps;

  int sum_warps;
  int ahead;

  static WarpTiling from(const Settings& settings) {
    return {settings.at("channel_tiles"), settings.at("cell_tiles"), settings.at("channel_warps"),
            settings.at("sum_warps"), settings.at("ahead")};
  }
  [[nodiscard]] Settings settings() const {
    return {{"channel_tiles", channel_tiles},
            {"cell_tiles", cell_tiles},
            {"channel_warps", channel_warps},
            {"sum_warps", sum_warps},
            {"ahead", ahead}};
  }

  [[nodiscard]] int cell_warps() const { return warps / (channel_warps * sum_warps); }
  [[nodiscard]] int block_channels() const { return 16 * channel_tiles * channel_warps; }
  [[nodiscard]] std::size_t blocks(std::size_t positions, int channels) const {
    return divide_up(positions, 8 * cell_tiles * cell_warps()) *
           divide_up(channels, block_channels());
  }
  [[nodiscard]] bool fits() const {
    const int registers = 4 * channel_tiles * cell_tiles +
                          4 * ahead * (2 * channel_tiles + cell_tiles) + 3 * cell_tiles +
                          4 * channel_tiles + 16;
    return channel_warps * sum_warps <= warps && registers <= 255;
  }
};

/// Several constants in one buffer.
class ConstantPool {
 public:
  /// Returns its offset in bytes.
  std::size_t add(Constant constant) {
    const std::size_t offset = bytes_;
    bytes_ += round_up(constant.bytes, 256);
    members_.emplace_back(offset, std::move(constant));
    return offset;
  }

  [[nodiscard]] Constant joined() const {
    return {bytes_, [members = members_](std::span<std::byte> data) {
              parallel_for(members.size(), [&](std::size_t index) {
                const auto& [offset, member] = members[index];
                member.fill(data.subspan(offset, member.bytes));
              });
            }};
  }

 private:
  std::size_t bytes_ = 0;
  std::vector<std::pair<std::size_t, Constant>> members_;
};

class NvidiaMma final : public Algorithm {
  std::string_view name() const override { return "nvidia_mma"; }

  std::string objection(const Task& task) const override {
    return objection_to_tensor_cores(task, Instructions::mma_sync);
  }

  std::vector<Layout> reads(const Task& task, int input) const override {
    std::vector<Layout> layouts = narrow_or_channels_last(task, input);
    // A large batch is likely to leave image-tiled, and then comes in best that way.
    if (task.batch() >= 256 && layouts.size() > 1) {
      layouts.insert(layouts.begin(),
                     {Layout::Order::image_tiled, layouts.front().channel_multiple});
    }
    layouts.push_back(image_tiled(task.inputs[input].element));
    return layouts;
  }

  std::vector<Layout> writes(const Task& task) const override {
    return {channels_last, image_tiled(task.output.element)};
  }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {{"channel_tiles", {1, 2, 4}},
            {"cell_tiles", {1, 2, 4, 8}},
            {"channel_warps", {1, 2, 4}},
            {"sum_warps", {1, 2, 4, 8}},
            {"ahead", {1, 2, 3, 4, 6, 9}}};
  }

  bool allows(const Task& task, const Settings& settings) const override {
    const WarpTiling tiling = WarpTiling::from(settings);
    return tiling.fits() && tiling.cell_tiles >= corner_count(task);
  }

  static int steps_that_fit_registers(int step_loads) {
    if (step_loads <= 4) return 9;
    if (step_loads <= 6) return 6;
    return step_loads <= 8 ? 3 : 2;
  }

  Settings guess(const Task& task) const override {
    const std::size_t positions = task.batch() * position_count(task);
    const int channels = task.output.stored_channels();
    const int pixel_bytes =
        round_up(task.input().shape.channels * size_of(task.input().element), piece_bytes);
    const int steps = divide_up(tap_count(task) * pixel_bytes, chunk_bytes);
    const int least_cells = corner_count(task);
    const std::size_t units = task.device.info.compute_units;

    // Until every multiprocessor has a block: share out a long channel sum, then shrink the tiles.
    WarpTiling tiling{channels > 32 ? 4 : 2, 4, 1, 1, 2};
    const auto too_few = [&] { return 10 * tiling.blocks(positions, channels) < 9 * units; };
    while (too_few() && tiling.sum_warps < WarpTiling::warps && steps >= 2 * tiling.sum_warps)
      tiling.sum_warps *= 2;
    while (too_few() && (tiling.channel_tiles > 1 || tiling.cell_tiles > least_cells)) {
      const bool halve_cells = tiling.cell_tiles > std::max(tiling.channel_tiles, least_cells) ||
                               tiling.channel_tiles == 1;
      (halve_cells ? tiling.cell_tiles : tiling.channel_tiles) /= 2;
    }
    tiling.ahead = steps_that_fit_registers(2 * tiling.channel_tiles + tiling.cell_tiles);
    if (tiling.sum_warps == 1 && steps == 3) tiling.ahead = 3;
    return tiling.settings();
  }

  static Constant weights_by_lane(const Task& task, int channel_tiles, int steps) {
    const int word = 4 / size_of(task.input().element);
    const int inputs = task.input().stored_channels();
    constexpr int step_words = 2 * 32 * 4;
    return packed_weights(
        task, 1UL * channel_tiles * steps * step_words * word, [=](WeightWriter& writer) {
          for (int slab = 0; slab < channel_tiles * steps; ++slab) {
            for (int index = 0; index < step_words; ++index) {
              const int lane = index / 4 % 32;
              const int output = slab / steps * 16 + channel_in_row(index % 2 * 8 + lane / 4);
              const int word_in_step = lane % 4 * 4 + index / 128 * 2 + index / 2 % 2;
              const int term = (slab % steps * 16 + word_in_step) * word;
              for (int part = 0; part < word; ++part)
                writer.put(output, term % inputs + part, term / inputs);
            }
          }
        });
  }

  static std::string shape_and_types(const Task& task) {
    const auto [depth, sums, types] = ProductTypes::of(task.input().element);
    return fmt::format(R"("m16n8k{0}.row.col.{1}.{2}.{1}")", depth, sums, types);
  }

  /// One layer's part of a kernel.
  struct Blocks {
    Source source;
    Constant weights;
    PerBatch count;
  };

  static Blocks blocks_of(const Task& task, const Settings& settings) {
    const WarpTiling tiling = WarpTiling::from(settings);
    const Tensor& input = task.input();
    const int channels = task.output.stored_channels();
    const int channel_blocks = divide_up(channels, tiling.block_channels());
    const int sum_bytes = tap_count(task) * input.stored_channels() * size_of(input.element);
    const int steps = round_up(divide_up(sum_bytes, chunk_bytes), tiling.sum_warps);
    const int image_group = std::max(input.image_group(), task.output.image_group());
    return {convolution_source(task, settings)
                .define("STEPS", steps)
                .define("CORNERS", corner_count(task))
                .define("CHANNEL_BLOCKS", channel_blocks)
                .define("IMAGE_GROUP", image_group)
                .define_code("SHAPE_AND_TYPES", shape_and_types(task)),
            weights_by_lane(task, channel_blocks * tiling.block_channels() / 16, steps),
            [=, each = position_count(task)](std::size_t images) {
              return tiling.blocks(round_up(images, image_group) * each, channels);
            }};
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const Blocks blocks = blocks_of(task, settings);
    Recipe recipe{blocks.source.text_of("conv/nvidia/nvidia_mma.cl"), Instructions::mma_sync};
    const auto parameters = recipe.add(channel_parameters(task));
    const auto weights = recipe.add(blocks.weights);
    recipe.launches = {{"convolve", 32 * WarpTiling::warps, blocks.count,
                        convolution_arguments(task, parameters, {weights})}};
    return recipe;
  }

  bool chains(const Task& task, const Settings& settings) const override {
    return blocks_of(task, settings).count(task.batch()) <= 2UL * task.device.info.compute_units;
  }

  /// The driver takes time over each buffer of a launch, so a chain passes as few as it can.
  Recipe prepare_chain(std::span<const Link> links) const override {
    using namespace argument;
    std::vector<Source> parts;
    ConstantPool pool;
    std::set<int> buffers;
    std::string each_link;
    for (const auto& [task, settings, inputs, output] : links) {
      Blocks blocks = blocks_of(task, settings);
      const std::size_t parameters = pool.add(channel_parameters(task));
      each_link += fmt::format("apply({}, {}, {}, {}, {}, {}) ", parts.size(), inputs.front(),
                               inputs.back(), output, parameters, pool.add(blocks.weights));
      parts.push_back(blocks.source.define("LINK", parts.size()));
      buffers.insert({inputs.front(), inputs.back(), output});
    }

    Recipe recipe{.instructions = Instructions::mma_sync};
    std::vector<Argument> arguments{recipe.add(pool.joined()), recipe.add(filled_with(256, 0)),
                                    OverflowFlag{}, StepNumber{}, ImageCount{}};
    std::string parameters;
    for (const int buffer : buffers) {
      parameters += fmt::format(", global void* buffer_{}", buffer);
      arguments.emplace_back(Input{buffer});
    }
    const Capabilities& device = links.front().task.device;
    recipe.source = Source(device)
                        .define_code("FOR_LINKS(apply)", each_link)
                        .define_code("AND_BUFFERS", parameters)
                        .text_of("conv/nvidia/nvidia_chain.cl", "conv/nvidia/mma_block.h", parts);
    recipe.launches = {{"convolve", 32 * WarpTiling::warps,
                        [units = device.info.compute_units](std::size_t) { return units; },
                        arguments}};
    return recipe;
  }
};

}  // namespace

const Algorithm& nvidia_mma() {
  static const NvidiaMma algorithm;
  return algorithm;
}

}  // namespace cnn
