#include "core/arithmetic.hpp"
#include "graph/quantisation.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/convolution.hpp"
#include "ops/conv/cpu/cpu.hpp"
#include "ops/conv/winograd.hpp"

namespace cnn {
namespace {

class CpuWinograd final : public CpuAlgorithm<Winograd> {
  std::string_view name() const override { return "cpu_winograd"; }

  std::string obstacle(const Task& task) const override {
    if (std::string reason = Winograd::obstacle(task); !reason.empty()) return reason;
    if (task.is_integer() &&
        std::size_t{9} * task.input().shape.channels > longest_integer_sum / 4) {
      return "it holds integer sums in 30 bits, too few for so many channels";
    }
    return obstacle_to_cpu_form(task);
  }

  bool suits(const Task& task) const override {
    if (uses_amx(task))
      return false;  // Whose direct sum is sixteen times as fast as these products.
    // With fewer tiles the larger weights take longer to read than the products that they save.
    const bool enough_tiles = task.batch() * tiles_per_image(task, 4) >= 16;
    const bool against_vnni = task.is_integer() && task.device.has(Instructions::avx512_vnni);
    return task.input().shape.channels >= 16 && enough_tiles && (!against_vnni || beats_vnni(task));
  }

  /// A direct sum multiplies bytes at twice the rate of shorts, and has an eighth of the weights.
  static bool beats_vnni(const Task& task) {
    const std::size_t tiles = tiles_per_image(task, 6);
    const double direct = 9 * (1 - padding_share(task)) * static_cast<double>(position_count(task));
    return task.input().shape.channels >= 64 && task.batch() * tiles >= 48 &&
           2 * 36 * static_cast<double>(tiles) < 0.75 * direct;
  }

  SearchSpace search_space(const Task& task) const override {
    return {{"points", possible_points(task)}, {"rows", {1, 2, 4, 6, 8, 12}},
            {"vectors", {1, 2, 3, 4}},         {"block_groups", {1, 2, 3, 4, 6, 8, 16}},
            {"chunk_panels", {1, 2, 4, 8}},    {"slices", {1, 2, 4, 8, 16}}};
  }

  bool allows(const Task& task, const Settings& settings) const override {
    const int chunk =
        settings.at("chunk_panels") * settings.at("vectors") * task.device.vector_width;
    return tile_fits_registers(task.device, settings) && chunk <= task.output.stored_channels();
  }

  Settings guess(const Task& task) const override {
    int points = cheapest_points(task);
    if (points == 6 && task.batch() * tiles_per_image(task, 6) < 12) points = 4;
    const std::size_t tiles = task.batch() * tiles_per_image(task, points);
    const auto [most_rows, vectors] = largest_tile(task);
    return resized(task, {{"points", points},
                          {"rows", tiles <= 16 ? 4 : most_rows},
                          {"vectors", vectors},
                          {"chunk_panels", 1}});
  }

  Settings resized(const Task& task, const Settings& kept) const override {
    const int points = kept.at("points");
    const int rows = kept.at("rows");
    const std::size_t tiles = task.batch() * tiles_per_image(task, points);

    // Small weights stay in cache beside a small block. Large ones stream past a large block.
    const std::size_t weight_bytes =
        sizeof(float) * points * points * patch_words(task) * task.output.shape.channels;
    const int block_tiles = weight_bytes < 700'000 ? 24 : 48;
    Settings settings = kept;
    settings["block_groups"] = std::min(block_tiles / rows, 8);
    settings["slices"] = 1;

    const int panels =
        task.output.stored_channels() / (kept.at("vectors") * task.device.vector_width);
    const auto too_few_jobs = [&] {
      const std::size_t blocks = divide_up(tiles, rows * settings["block_groups"]);
      return blocks * settings["slices"] < std::size_t{1} * task.device.info.compute_units;
    };
    while (too_few_jobs() && settings["slices"] < std::min(panels, 16)) settings["slices"] *= 2;
    while (settings["block_groups"] > 1 &&
           (too_few_jobs() || rows * settings["block_groups"] / std::size_t{2} >= tiles)) {
      settings["block_groups"] /= 2;
    }
    return settings;
  }

  bool takes_rows(const Settings& /*settings*/) const override { return false; }

  Routine routine(const Task& task, const Settings& settings) const override {
    const int points = settings.at("points");
    const int panel_width = settings.at("vectors") * task.device.vector_width;
    const int chunk_width = settings.at("chunk_panels") * panel_width;
    const int chunks = divide_up(task.output.stored_channels(), chunk_width);
    const std::size_t block_tiles = settings.at("block_groups") * settings.at("rows");

    // An extra cache line keeps planes from falling into the same cache sets.
    constexpr int line = 16;
    const std::size_t patch_plane = round_up(block_tiles * patch_words(task), line) | line;
    const std::size_t product_plane = round_up(block_tiles * chunk_width, line) | line;

    const Sizes sizes = Sizes::of_routine(task);
    Routine made{
        .jobs = {1, tiles_per_image(task, points), block_tiles,
                 divide_up(chunks, settings.at("slices")) * chunk_width,
                 static_cast<std::size_t>(settings.at("rows"))},
        .parameters = channel_parameters(task),
        .weights = transformed_weights(task, points, panel_width, settings.at("chunk_panels")),
        .padding = zero_pixel(task),
        .scratch_bytes = sizeof(float) * points * points * (patch_plane + product_plane),
        .instructions =
            task.is_integer() ? integer_instructions(task.device) : Instructions::portable};
    Source source = cpu_source(
        task,
        {{"points", points}, {"rows", settings.at("rows")}, {"vectors", settings.at("vectors")}},
        made);
    source.define_code("CHUNK_WIDTH", sizes.of(chunk_width))
        .define_code("PATCH_PLANE", sizes.of(static_cast<int>(patch_plane)))
        .define_code("PRODUCT_PLANE", sizes.of(static_cast<int>(product_plane)));
    made.write(task.device, source, "conv/cpu/cpu_winograd.cl");
    return made;
  }
};

}  // namespace

const Algorithm& cpu_winograd() {
  static const CpuWinograd algorithm;
  return algorithm;
}

}  // namespace cnn
