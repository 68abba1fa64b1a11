#include <limits>

#include "graph/elementwise.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/base/elementwise.hpp"
#include "ops/layers/cpu_layer.hpp"
#include "ops/layers/simple_layer.hpp"

// The layers that networks have many of, as routines for a CPU.
namespace cnn {
namespace {

class CpuPooling final : public CpuAlgorithm<> {
  std::string_view name() const override { return "cpu_pooling"; }

  std::string obstacle(const Task& task) const override {
    if (task.operation<Pooling>() == nullptr) return "it runs only pooling layers";
    return obstacle_to_cpu_form(task);
  }

  /// What fills up a short run, and changes no result.
  static Constant neutral_pixel(const Tensor& input, bool adds) {
    const float stored =
        adds || input.element == Element::u8 ? 0 : -std::numeric_limits<float>::infinity();
    const std::size_t channels = input.stored_channels();
    return {channels * size_of(input.element),
            [=, element = input.element](std::span<std::byte> pixel) {
              for (std::size_t channel = 0; channel < channels; ++channel)
                write_element(element, pixel, channel, stored);
            }};
  }

  Routine routine(const Task& task, const Settings& /*settings*/) const override {
    const Pooling& pooling = *task.operation<Pooling>();
    const bool adds = pooling.kind != Pooling::Kind::max;
    // Without a stride it may be over a whole map, which happens to be small.
    const bool is_short =
        pooling.window.size.area() <= 4 && (!task.open || pooling.window.stride != Extent{});
    const Sizes sizes = Sizes::of_routine(task);
    Routine made{.jobs = streaming_jobs(task, 1, true),
                 .padding = neutral_pixel(task.input(), adds),
                 .scratch_bytes = 2 * sizeof(float) * task.output.stored_channels()};
    Source source = cpu_layer_source(task, sizes);
    source.define_code("WINDOW", sizes.of(pooling.window))
        .define("ADDS", adds)
        .define("AVERAGE", pooling.kind == Pooling::Kind::average)
        .define("RUN", is_short ? 4 : 9);
    made.write(task.device, source, "layers/cpu_pooling.cl");
    return made;
  }
};

class CpuElementwise final : public CpuAlgorithm<> {
  std::string_view name() const override { return "cpu_elementwise"; }

  std::string obstacle(const Task& task) const override {
    if (!task.members.empty() || !as_elementwise(task.layer))
      return "it runs only element-wise layers";
    return obstacle_to_cpu_form(task);
  }

  Routine routine(const Task& task, const Settings& /*settings*/) const override {
    Elementwise step = as_elementwise(task.layer).value();
    step.clamp = {};  // The routine applies the layer's.
    const Sizes sizes = Sizes::of_routine(task);
    Routine made{.jobs = streaming_jobs(task, 1, false)};
    ListWriter lists(task, 0, sizes);
    Source source = cpu_layer_source(task, sizes);
    source.define_code("APPLY_LIST(x, buffers, cell, channel)",
                       lists.on_real_values({step}, task.output));
    made.parameters = lists.constants();
    made.write(task.device, source, "layers/cpu_elementwise.cl");
    return made;
  }

  /// An input that is repeated along its rows has none to match the output's.
  bool takes_rows(const Settings& /*settings*/) const override { return false; }
};

class CpuLayerNorm final : public CpuAlgorithm<> {
  static constexpr int most_channels = 4096;

  std::string_view name() const override { return "cpu_layer_norm"; }

  std::string obstacle(const Task& task) const override {
    if (task.operation<LayerNorm>() == nullptr) return "it runs only layer norms";
    if (task.output.shape.channels > most_channels) return "its plain sums would drift";
    return obstacle_to_cpu_form(task);
  }

  Routine routine(const Task& task, const Settings& /*settings*/) const override {
    const LayerNorm& norm = *task.operation<LayerNorm>();
    const Sizes sizes = Sizes::of_routine(task);
    Routine made{
        .jobs = streaming_jobs(task, 1, false),
        .parameters = float_constant({norm.weights, norm.bias}, task.output.stored_channels())};
    Source source = cpu_layer_source(task, sizes);
    define_norm(source, norm).define_code("EPSILON", sizes.of(norm.epsilon));
    made.write(task.device, source, "layers/cpu_layer_norm.cl");
    return made;
  }
};

}  // namespace

const Algorithm& cpu_layer_norm() {
  static const CpuLayerNorm algorithm;
  return algorithm;
}

const Algorithm& cpu_pooling() {
  static const CpuPooling algorithm;
  return algorithm;
}

const Algorithm& cpu_elementwise() {
  static const CpuElementwise algorithm;
  return algorithm;
}

}  // namespace cnn
