#include "ops/base/algorithms.hpp"
#include "ops/layers/cpu_layer.hpp"

// The CPU's routines that only move values.
namespace cnn {
namespace {

std::string objection_to_copying(const Task& task) {
  const bool converts = std::ranges::any_of(task.inputs, [&](const Tensor& input) {
    return input.element != task.output.element || input.quantisation != task.output.quantisation;
  });
  if (converts || task.layer.clamp != Range{}) return "it neither converts nor clamps";
  return objection_to_cpu_form(task);
}

Source copying_source(const Task& task, const Sizes& sizes) {
  constexpr std::array words{"uchar", "ushort", "uint"};
  return cpu_layer_source(task, sizes)
      .define_code("Word", words.at(size_of(task.output.element) / 2));
}

class CpuConcat final : public CpuAlgorithm<> {
  std::string_view name() const override { return "cpu_concat"; }

  std::string objection(const Task& task) const override {
    if (task.operation<Concat>() == nullptr) return "it runs only concatenations";
    if (std::min(task.input().shape.channels, task.inputs[1].shape.channels) <
        task.device.vector_width)
      return "each part must fill a vector";
    return objection_to_copying(task);
  }

  /// Any other may need no step at all, unless a chain takes it in.
  bool suits(const Task& task) const override {
    return task.input().shape.channels % channels_last.channel_multiple != 0;
  }

  Routine routine(const Task& task, const Settings& /*settings*/) const override {
    Routine made{.sizes = Sizes::from_table(), .jobs = streaming_jobs(task, 1, false)};
    Source source = copying_source(task, made.sizes);
    source.define_code("SECOND", made.sizes.of(task.inputs[1]));
    made.text = routine_text(task.device, made.sizes, source, "layers/cpu_concat.cl");
    return made;
  }
};

/// Walks through an image of the channels-last input, one for the output's channels and one for its
/// pixels. Empty unless a value's place is the sum of the two.
std::optional<std::array<View, 2>> walks_of(const Task& task, const Rearrange& rearrange) {
  const Shape& shape = rearrange.shape;
  auto parts = rearrange.view.split(std::array{shape.channels, static_cast<int>(shape.pixels())});
  if (!parts) return {};
  const auto pixels = static_cast<int>(task.input().shape.pixels());
  const auto place = [&](int index) {
    return static_cast<int>(index % pixels * long{task.input().pitch()} + index / pixels);
  };
  long first_pixel = rearrange.view.offset % pixels;
  long last_pixel = first_pixel;
  for (std::vector<View::Axis>& axes : *parts) {
    for (auto& [size, stride] : axes) {
      (stride < 0 ? first_pixel : last_pixel) += (size - 1L) * (stride % pixels);
      stride = place(stride);
    }
  }
  if (first_pixel < 0 || last_pixel >= pixels) return {};
  return std::array{View{parts->front()}, View{parts->back(), place(rearrange.view.offset)}};
}

class CpuRearrange final : public CpuAlgorithm<> {
  std::string_view name() const override { return "cpu_rearrange"; }

  std::string objection(const Task& task) const override {
    const auto* rearrange = task.operation<Rearrange>();
    if (rearrange == nullptr || !walks_of(task, *rearrange))
      return "it runs only rearrangements that treat all of the output's pixels alike";
    return objection_to_copying(task);
  }

  bool suits(const Task& task) const override { return !may_need_no_step(task); }

  bool takes_rows(const Settings& /*settings*/) const override { return false; }

  static Constant offsets(const std::array<View, 2>& walks, const Shape& shape) {
    const std::size_t count = shape.channels + shape.pixels();
    return {sizeof(int) * count, [=](std::span<std::byte> bytes) {
              std::vector<int> table(count);
              for (int at = 0; at < std::ssize(table); ++at) {
                table[at] = at < shape.channels ? walks[0].index_at(at)
                                                : walks[1].index_at(at - shape.channels);
              }
              std::ranges::copy(std::as_bytes(std::span(table)), bytes.begin());
            }};
  }

  Routine routine(const Task& task, const Settings& /*settings*/) const override {
    const std::array walks = walks_of(task, *task.operation<Rearrange>()).value();
    const View::Axis fastest = walks[0].axes.empty() ? View::Axis{} : walks[0].axes.back();
    const int width = task.device.vector_width;
    Routine made{.sizes = Sizes::from_table(),
                 .jobs = streaming_jobs(task, 1, false),
                 .weights = offsets(walks, task.output.shape)};
    Source source = copying_source(task, made.sizes);
    source.define("RUN", fastest.stride == 1 && fastest.size % width == 0 ? width : 1);
    made.text = routine_text(task.device, made.sizes, source, "layers/cpu_rearrange.cl");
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
