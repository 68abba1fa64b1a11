#include "ops/base/algorithms.hpp"
#include "ops/layers/cpu_layer.hpp"

// The CPU's routines that only move values.
namespace cnn {
namespace {

std::string obstacle_to_copying(const Task& task) {
  const bool converts = std::ranges::any_of(task.inputs, [&](const Tensor& input) {
    return input.element != task.output.element || input.quantisation != task.output.quantisation;
  });
  if (converts || task.layer.clamp != Range{}) return "it neither converts nor clamps";
  return obstacle_to_cpu_form(task);
}

Source copying_source(const Task& task, const Sizes& sizes) {
  constexpr std::array words{"uchar", "ushort", "uint"};
  return cpu_layer_source(task, sizes)
      .define_code("Word", words.at(size_of(task.output.element) / 2));
}

class CpuConcat final : public CpuAlgorithm<> {
  std::string_view name() const override { return "cpu_concat"; }

  std::string obstacle(const Task& task) const override {
    if (task.operation<Concat>() == nullptr) return "it runs only concatenations";
    if (std::min(task.input().shape.channels, task.inputs[1].shape.channels) <
        task.device.vector_width)
      return "each part must fill a vector";
    return obstacle_to_copying(task);
  }

  /// Any other may need no step at all, unless a chain takes it in.
  bool suits(const Task& task) const override {
    return task.input().shape.channels % channels_last.channel_multiple != 0;
  }

  Routine routine(const Task& task, const Settings& /*settings*/) const override {
    const Sizes sizes = Sizes::of_routine(task);
    Routine made{.jobs = streaming_jobs(task, 1, false)};
    Source source = copying_source(task, sizes);
    source.define_code("SECOND", sizes.of(task.inputs[1]));
    made.write(task.device, source, "layers/cpu_concat.cl");
    return made;
  }
};

/// Walks through an image of the channels-last input: for the output's channels, for its lines of
/// pixels, and along a line. Empty unless a value's place is the sum of the three.
std::optional<std::array<View, 3>> walks_of(const Task& task, const Rearrange& rearrange) {
  const Shape& shape = rearrange.shape;
  auto parts = rearrange.view.split(std::array{shape.channels, shape.height, shape.width});
  if (!parts)
    parts = rearrange.view.split(std::array{shape.channels, 1, static_cast<int>(shape.pixels())});
  if (!parts) return {};
  const auto pixels = static_cast<int>(task.input().shape.pixels());
  const auto place = [&](int index) {
    return static_cast<int>(index % pixels * std::int64_t{task.input().pitch()} + index / pixels);
  };
  std::int64_t first_pixel = rearrange.view.offset % pixels;
  std::int64_t last_pixel = first_pixel;
  for (std::vector<View::Axis>& axes : *parts) {
    for (auto& [size, stride] : axes) {
      (stride < 0 ? first_pixel : last_pixel) += (size - std::int64_t{1}) * (stride % pixels);
      stride = place(stride);
    }
  }
  if (first_pixel < 0 || last_pixel >= pixels) return {};
  return std::array{View{parts->at(0)}, View{parts->at(1)},
                    View{parts->at(2), place(rearrange.view.offset)}};
}

class CpuRearrange final : public CpuAlgorithm<> {
  std::string_view name() const override { return "cpu_rearrange"; }

  std::string obstacle(const Task& task) const override {
    const auto* rearrange = task.operation<Rearrange>();
    if (rearrange == nullptr || !walks_of(task, *rearrange))
      return "it runs only rearrangements that treat all of the output's pixels alike";
    return obstacle_to_copying(task);
  }

  bool suits(const Task& task) const override { return !may_need_no_step(task); }

  bool takes_rows(const Settings& /*settings*/) const override { return false; }

  static int steps_of(const View& walk) {
    int steps = 1;
    for (const View::Axis& axis : walk.axes) steps *= axis.size;
    return steps;
  }

  static Constant offsets(const std::array<View, 3>& walks) {
    std::vector<int> table;
    for (const View& walk : {walks[0], walks[2], walks[1]}) {
      for (int step = 0, steps = steps_of(walk); step < steps; ++step)
        table.push_back(walk.index_at(step));
    }
    return table_of(std::move(table));
  }

  Routine routine(const Task& task, const Settings& /*settings*/) const override {
    std::array walks = walks_of(task, *task.operation<Rearrange>()).value();
    int run = 1;
    if (std::vector<View::Axis>& axes = walks[0].axes;
        !axes.empty() && axes.back().stride == 1 && axes.back().size >= task.device.vector_width) {
      run = axes.back().size;
      axes.pop_back();
    }
    const Sizes sizes = Sizes::of_routine(task);
    Routine made{.jobs = streaming_jobs(task, 1, false), .weights = offsets(walks)};
    Source source = copying_source(task, sizes);
    source.define_code("LINE", sizes.of(steps_of(walks[2]))).define_code("RUN", sizes.of(run));
    made.write(task.device, source, "layers/cpu_rearrange.cl");
    return made;
  }
};

}  // namespace

const Algorithm& cpu_concat() {
  static const CpuConcat algorithm;
  return algorithm;
}

const Algorithm& cpu_rearrange() {
  static const CpuRearrange algorithm;
  return algorithm;
}

}  // namespace cnn
