#include "ops/base/algorithms.hpp"
#include "ops/conv/chain.hpp"
#include "ops/conv/cpu/cpu.hpp"

namespace cnn {
namespace {

/// Takes a few rows at a time through all of its layers, such as expand, depthwise and project.
class CpuBlock final : public Chain {
 public:
  static LinkStage stage_of(const Task& task, const Settings& settings) {
    return {task.members.size(), bands_of(task, settings)};
  }

 private:
  std::string_view name() const override { return "cpu_block"; }
  bool regroups_freely() const override { return true; }

  /// It ends where the channels narrow again, since that tensor is the cheapest to store.
  std::size_t claim(std::span<const Member> layers) const override {
    std::size_t length = 0;
    std::size_t inputs = 1;
    for (const Member& member : layers.first(std::min(layers.size(), longest_cpu_block))) {
      const Task& task = member.task;
      const RoutineWriter* writer = routine_writer_of(member);
      inputs += task.inputs.size() - 1;
      if (writer == nullptr || !writer->takes_rows(member.choice.settings) ||
          task.output.shape.pixels() == 1 || inputs > most_link_inputs)
        break;
      if (length > 0) {
        const Task& before = layers[length - 1].task;
        if (before.readers > 1 || task.layer.inputs.front() != before.value) break;
      }
      ++length;
      if (task.output.shape.channels < task.input().shape.channels) break;
    }
    return length;
  }

  static std::size_t row_bytes(const Tensor& tensor) {
    return std::size_t{1} * tensor.shape.width * tensor.stored_channels() * size_of(tensor.element);
  }

  static Bands bands_of(const Task& task, const Settings& settings) {
    return {divide_up(task.output.shape.height, settings.at("bands")), settings.at("step")};
  }

  static std::size_t live_bytes(const Task& task, Bands bands) {
    std::size_t bytes = 0;
    for (std::size_t member = 0; const int rows : bands.live_rows(task.members))
      bytes += rows * row_bytes(task.members[member++].task.output);
    return bytes;
  }

  /// The share of the first layer's rows that neighbouring bands both make.
  static double overlap(const Task& task, int bands) {
    const int rows = divide_up(task.output.shape.height, bands);
    const int made = Bands{rows, rows}.live_rows(task.members).front();
    return 1.0 * made * bands / task.members.front().task.output.shape.height - 1;
  }

  /// Apart, its inner tensors would leave the cores' caches; together, its weights stay in them.
  bool suits(const Task& task) const override {
    const std::size_t cache = core_cache_bytes(task.device);
    std::size_t weight_bytes = 0;
    for (const Member& member : task.members) {
      if (const Convolution* convolution = member.task.convolution())
        weight_bytes += convolution->weights->size() * size_of(member.task.input().element);
    }
    const int height = task.output.shape.height;
    const std::size_t inner_bytes = task.batch() * live_bytes(task, {height, height});
    const int cores = task.device.info.compute_units;
    const int bands = guess(task).at("bands");
    return inner_bytes > cores * cache && weight_bytes <= cache && task.batch() * bands >= cores &&
           overlap(task, bands) <= 0.2;
  }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {{"bands", {1, 2, 4, 8, 16, 32}}, {"step", {1, 2, 3, 4, 6, 7, 12, 14, 28}}};
  }

  bool allows(const Task& task, const Settings& settings) const override {
    return settings.at("bands") <= task.output.shape.height;
  }

  Settings guess(const Task& task) const override {
    // Enough jobs to keep the cores level, while their overlap is small.
    const int cores = task.device.info.compute_units;
    int bands = 1;
    const auto wants_more = [&] {
      const int jobs = task.batch() * bands;
      return jobs < cores || (jobs < 8 * cores && overlap(task, 2 * bands) <= 0.08);
    };
    while (2 * bands <= std::min(task.output.shape.height, 32) && wants_more()) bands *= 2;

    // The longest step whose rows fit half the cache, but at least one of a few tiles.
    Settings settings{{"bands", bands}, {"step", 1}};
    for (const SearchSpace space = search_space(task); const int step : space.at("step")) {
      const Bands longer = bands_of(task, {{"bands", bands}, {"step", step}});
      if (settings["step"] * task.output.shape.width < 48 ||
          live_bytes(task, longer) <= core_cache_bytes(task.device) / 2)
        settings["step"] = step;
    }
    return settings;
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    return recipe_of_group(task, std::array{stage_of(task, settings)});
  }
};

}  // namespace

std::optional<LinkStage> block_at(std::span<const Member> layers) {
  const std::optional<Task> block = claimed_group(cpu_block(), layers);
  if (!block || !cpu_block().suits(*block)) return {};
  return CpuBlock::stage_of(*block, cpu_block().guess(*block));
}

const Algorithm& cpu_block() {
  static const CpuBlock algorithm;
  return algorithm;
}

}  // namespace cnn
