#include <cstring>

#include "ops/base/algorithms.hpp"
#include "ops/layers/cpu_layer.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

class CpuAttention final : public CpuAlgorithm<> {
  static constexpr int rows = 6;
  static constexpr int vectors = 2;
  static constexpr std::size_t most_scratch_bytes = 64 << 20;

  std::string_view name() const override { return "cpu_attention"; }

  /// In the order of Attention::starts.
  static std::array<Tensor, 4> maps_of(const Task& task) {
    return {task.inputs[0], task.inputs[1], task.inputs[2], task.output};
  }

  static std::size_t scratch_bytes(const Task& task, const Attention& attention) {
    const int panel_width = vectors * task.device.vector_width;
    return sizeof(float) * (round_up(attention.keys, panel_width) + rows) *
           (attention.depth + round_up(attention.value_depth, panel_width) + rows);
  }

  std::string obstacle(const Task& task) const override {
    const auto* attention = task.operation<Attention>();
    if (attention == nullptr) return "it runs only attention layers";
    const int multiple = channels_last.channel_multiple;
    bool aligned = attention->depth % multiple == 0 && attention->value_depth % multiple == 0;
    for (std::size_t index = 0; const Tensor& map : maps_of(task)) {
      aligned &= attention->starts.at(index++).starts_vectors(static_cast<int>(map.shape.pixels()),
                                                              multiple);
    }
    if (!attention->terms.empty()) return "it takes only a constant bias";
    if (!aligned) return "its tokens must be whole runs of 16 channels";
    if (scratch_bytes(task, *attention) > most_scratch_bytes) return "a head is too large to copy";
    return obstacle_to_cpu_form(task);
  }

  bool takes_rows(const Settings& /*settings*/) const override { return false; }

  static Constant token_starts(const Task& task) {
    const Attention& attention = *task.operation<Attention>();
    const std::array counts{attention.queries, attention.keys, attention.keys, attention.queries};
    return {sizeof(std::uint32_t) * attention.heads * 2 * (attention.queries + attention.keys),
            [=, maps = maps_of(task)](std::span<std::byte> table) {
              for (int head = 0; head < attention.heads; ++head) {
                for (std::size_t kind = 0; kind < maps.size(); ++kind) {
                  const auto pixels = static_cast<std::uint32_t>(maps.at(kind).shape.pixels());
                  for (int token = 0; token < counts.at(kind); ++token) {
                    const std::uint32_t index =
                        attention.starts.at(kind).index_at(head * counts.at(kind) + token);
                    const std::uint32_t start =
                        index % pixels * maps.at(kind).pitch() + index / pixels;
                    std::memcpy(table.data(), &start, sizeof start);
                    table = table.subspan(sizeof start);
                  }
                }
              }
            }};
  }

  /// A job copies the keys of each head that it meets, so heads are cut only if they are few.
  static Jobs jobs_of(const Task& task, const Attention& attention) {
    const std::size_t wanted = std::size_t{8} * task.device.info.compute_units;
    const std::size_t heads = std::size_t{1} * task.batch() * attention.heads;
    const std::size_t queries = attention.queries;
    const std::size_t part =
        round_up(divide_up(queries, divide_up(wanted, heads)), std::size_t{8} * rows);
    return {1, attention.heads * queries,
            part < queries ? part : queries * std::max(heads / wanted, std::size_t{1})};
  }

  Routine routine(const Task& task, const Settings& /*settings*/) const override {
    const Attention& attention = *task.operation<Attention>();
    const Sizes sizes = Sizes::of_routine(task);
    Routine made{.jobs = jobs_of(task, attention),
                 .weights = token_starts(task),
                 .scratch_bytes = scratch_bytes(task, attention)};
    if (attention.biased) {  // The last vector of a row may pass its end.
      made.parameters =
          float_constant({attention.bias}, attention.bias->size() + task.device.vector_width);
    }
    Source source = cpu_layer_source(task, sizes);
    source
        .define({{"rows", rows},
                 {"vectors", vectors},
                 {"biased", attention.biased},
                 {"clears_nan", attention.clears_nan}})
        .define_code("KEY_MAP", sizes.of(task.inputs[1]))
        .define_code("SECOND", sizes.of(task.inputs[2]))
        .define_code("HEADS", sizes.of(attention.heads))
        .define_code("QUERIES", sizes.of(attention.queries))
        .define_code("KEYS", sizes.of(attention.keys))
        .define_code("DEPTH", sizes.of(attention.depth))
        .define_code("VALUE_DEPTH", sizes.of(attention.value_depth))
        .define_code("SCALE", sizes.of(attention.scale));
    made.write(task.device, source, "layers/cpu_attention.cl");
    return made;
  }
};

}  // namespace

const Algorithm& cpu_attention() {
  static const CpuAttention algorithm;
  return algorithm;
}

}  // namespace cnn
