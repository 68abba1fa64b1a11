#include <fmt/format.h>

#include <cstring>

#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/cpu/tile.hpp"

namespace cnn {
namespace {

/// How a task's windows lie once they are copied out.
struct Rows {
  explicit Rows(const Task& task)
      : widened(task.is_integer() && !uses_amx(task)),
        operand_bytes(widened ? 2 : size_of(task.input().element)),
        run_words(uses_amx(task) ? 16 : 4),
        piece(piece_of(task, operand_bytes)),
        // A prologue stores aligned vectors.
        tap_channels(round_up(task.input().shape.channels,
                              task.convolution()->prologue.empty() ? 1 : piece)),
        runs(divide_up(tap_count(task) * tap_channels * operand_bytes, 4 * run_words)) {}

  static int piece_of(const Task& task, int operand_bytes) {
    const Tensor& input = task.input();
    if (!task.convolution()->prologue.empty()) return task.device.vector_width;
    if (input.shape.channels * operand_bytes <= piece_bytes) return piece_bytes / operand_bytes;
    const int line = line_bytes / operand_bytes;
    return uses_amx(task) && round_up(input.shape.channels, 16) % line == 0 ? line : 16;
  }

  [[nodiscard]] int depth_bytes() const { return 4 * runs * run_words; }
  /// An odd number of cache lines keeps rows from falling into the same sets.
  [[nodiscard]] int bytes() const {
    return round_up(depth_bytes() + piece * operand_bytes, line_bytes) | line_bytes;
  }

  static constexpr int line_bytes = 64;

  bool widened;
  int operand_bytes;
  int run_words;
  int piece;
  int tap_channels;
  int runs;
};

Constant as_shorts(Constant bytes) {
  const std::size_t count = bytes.bytes;
  return {2 * count,
          [count, fill = std::move(bytes.fill)](std::span<std::byte> packed) {
            fill(packed.last(count));
            for (std::size_t index = 0; index < count; ++index) {
              const int bits = to_integer<int>(packed[count + index]);
              const auto value = static_cast<std::int16_t>(bits < 128 ? bits : bits - 256);
              std::memcpy(&packed[2 * index], &value, sizeof value);
            }
          },
          std::move(bytes.key)};
}

Constant weights_by_word(const Task& task, const Rows& rows, int panel_width) {
  const int outputs = round_up(task.output.stored_channels(), panel_width);
  const int depth = rows.depth_bytes() / rows.operand_bytes;
  const int word = 4 / rows.operand_bytes;
  const Constant weights =
      packed_weights(task, fmt::format("words {} {} {}", panel_width, depth, rows.tap_channels),
                     std::size_t{1} * outputs * depth, [=](WeightWriter& writer) {
                       for (int panel = 0; panel < outputs; panel += panel_width) {
                         for (int first = 0; first < depth; first += word) {
                           for (int output = panel; output < panel + panel_width; ++output) {
                             for (int at = first; at < first + word; ++at)
                               writer.put(output, at % rows.tap_channels, at / rows.tap_channels);
                           }
                         }
                       }
                     });
  return rows.widened ? as_shorts(weights) : weights;
}

class CpuGemm final : public CpuAlgorithm<> {
  static constexpr RegisterTile amx_tile{32, 2};
  static constexpr int stage_bytes = 64 << 10;
  static constexpr std::size_t deepest_row = 1 << 15;
  static constexpr std::size_t most_block_bytes = 16 << 20;

  std::string_view name() const override { return "cpu_gemm"; }

  std::string obstacle(const Task& task) const override {
    if (std::string reason = obstacle_to_one_product(task); !reason.empty()) return reason;
    if (size_of(task.input().element) == 2 && !uses_amx(task))
      return "it takes fp32 and int8, and bf16 where there is AMX";
    if (std::size_t{1} * tap_count(task) * task.input().stored_channels() > deepest_row)
      return "the window is too large";
    return obstacle_to_cpu_form(task);
  }

  static std::size_t cell_bytes(const Task& task) {
    return std::size_t{1} * corner_count(task) * Rows(task).bytes();
  }

  /// Few cells fill no AMX tile, and do not repay reading weights as shorts. VNNI needs no copy.
  bool suits(const Task& task) const override {
    const std::size_t cells = task.batch() * task.output.shape.pixels();
    if (uses_amx(task)) return cells >= 16 && !(task.is_integer() && task.input().fits_one_piece());
    return task.is_integer() && !task.device.has(Instructions::avx512_vnni) && cells >= 32;
  }

  std::vector<Layout> reads(const Task& task, int input) const override {
    return narrow_or_channels_last(task, input);
  }

  SearchSpace search_space(const Task& task) const override {
    SearchSpace space{{"rows", {2, 4, 6, 8, 12}},
                      {"vectors", {1, 2, 3, 4}},
                      {"block_tiles", {1, 2, 4, 8, 16, most_block_tiles}},
                      {"slices", {1, 2, 4, 8, 16}}};
    if (uses_amx(task)) {
      space["rows"] = {amx_tile.rows};
      space["vectors"] = {amx_tile.vectors};
    }
    return space;
  }

  static std::size_t block_bytes(const Task& task, const Settings& settings) {
    return cell_bytes(task) * settings.at("block_tiles") * settings.at("rows");
  }

  bool allows(const Task& task, const Settings& settings) const override {
    return (uses_amx(task) || tile_fits_registers(task.device, settings)) &&
           block_bytes(task, settings) <= most_block_bytes;
  }

  Settings guess(const Task& task) const override {
    const auto [rows, vectors] = uses_amx(task) ? amx_tile : largest_tile(task);
    return resized(task, {{"rows", rows}, {"vectors", vectors}});
  }

  Settings resized(const Task& task, const Settings& tile) const override {
    Settings settings = guess_blocks(task, {tile.at("rows"), tile.at("vectors")}, cell_bytes(task));
    while (settings["block_tiles"] > 1 && !allows(task, settings)) settings["block_tiles"] /= 2;
    return settings;
  }

  Routine routine(const Task& task, const Settings& settings) const override {
    const Rows rows(task);
    const int panel_width = settings.at("vectors") * task.device.vector_width;
    const int stage_panels = std::max(stage_bytes / (panel_width * rows.depth_bytes()), 1);
    const Sizes sizes = Sizes::of_routine(task);
    Routine made{
        .jobs = block_jobs(task, settings, 1),
        .parameters = channel_parameters(task),
        .weights = weights_by_word(task, rows, panel_width),
        .padding = zero_pixel(task),
        .scratch_bytes = block_bytes(task, settings),
        .instructions = uses_amx(task) ? Instructions::amx : integer_instructions(task.device)};
    Source source = tile_source(task, settings,
                                {{"widened", rows.widened},
                                 {"operand_bytes", rows.operand_bytes},
                                 {"piece", rows.piece},
                                 {"run", rows.run_words}},
                                made);
    source
        .define_code("TAP_CHANNELS", task.input().fits_one_piece() ? literal(rows.tap_channels)
                                                                   : sizes.of(rows.tap_channels))
        .define_code("ROW_BYTES", sizes.of(rows.bytes()))
        .define_code("RUNS", sizes.of(rows.runs))
        .define_code("STAGE_PANELS", sizes.of(stage_panels));
    made.write(task.device, source, "conv/cpu/cpu_gemm.cl");
    return made;
  }
};

}  // namespace

const Algorithm& cpu_gemm() {
  static const CpuGemm algorithm;
  return algorithm;
}

}  // namespace cnn
