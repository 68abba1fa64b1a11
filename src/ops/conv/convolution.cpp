#include "ops/conv/convolution.hpp"

#include <fmt/ranges.h>

#include <bit>
#include <cstring>
#include <numeric>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "core/narrow_float.hpp"
#include "graph/elementwise.hpp"
#include "ops/base/elementwise.hpp"

namespace cnn {
namespace {

/// Whether the sums go straight to the output's scale. Otherwise the epilogue takes real values.
bool stays_quantised(const Task& task) {
  return task.is_integer() && only_adds(task.convolution()->epilogue);
}

IntegerFilter integer_filter(const Task& task) {
  return quantise(*task.convolution(), task.input().quantisation,
                  stays_quantised(task) ? task.output.quantisation : Quantisation{});
}

/// For each output, what takes the input's zero point out of its sum.
std::vector<std::int32_t> sum_offsets(const auto& weights, std::size_t outputs, int zero_point) {
  const std::size_t length = weights.size() / outputs;
  std::vector<std::int32_t> offsets(outputs);
  for (std::size_t index = 0; index < weights.size(); ++index)
    offsets[index / length] -= zero_point * static_cast<int>(weights[index]);
  return offsets;
}

/// Both lists as code. Their constants follow the arrays of ChannelParameters.
struct Lists {
  explicit Lists(const Task& task, const Sizes& sizes = {})
      : writer(task, std::size_t{3} * task.output.stored_channels(), sizes),
        prologue(writer.on_real_values(task.convolution()->prologue, task.input())) {
    const ElementwiseList& list = task.convolution()->epilogue;
    if (stays_quantised(task)) {
      epilogue = writer.on_stored_values(list, task.output);
    } else {
      epilogue = writer.on_real_values(list, task.output);
      if (list.empty() && task.convolution()->meets_infinity)
        epilogue = fmt::format("x = without_padding({}, channel, x); ", sizes.of(task.output));
      epilogue += fmt::format("x = QUANTISE({}, x);", sizes.of(task.output));
    }
  }

  ListWriter writer;
  std::string prologue;
  std::string epilogue;
};

std::string layer_code(const Task& task, const Sizes& sizes) {
  const Quantisation& quantisation = task.output.quantisation;
  Range clamp{quantisation.quantise(task.layer.clamp.low),
              quantisation.quantise(task.layer.clamp.high)};
  if (task.device.is_cpu() && task.output.element == Element::u8) clamp = clamp.then({0, 255});
  const std::vector<std::string> members{sizes.of(task.input()),
                                         sizes.of(task.output),
                                         sizes.of(task.convolution()->window),
                                         literal(task.convolution()->pooled),
                                         sizes.of(clamp.low),
                                         sizes.of(clamp.high)};
  return fmt::format("((Convolution){{{}}})", fmt::join(members, ", "));
}

void define_exact_scaling(Source& source, const Task& task) {
  const ExactScaling& exact = *task.exact;
  source.define("WINDOW_WEIGHT", exact.window_weight)
      .define("MULTIPLIER", exact.multiplier)
      .define("SHIFT", exact.shift)
      .define("OUTPUT_ZERO", exact.output_zero)
      .define_code("EPILOGUE(x, buffers, cell, channel)",
                   "{ x = scale_exactly(LAYER, buffers, cell, channel, x); }");
  if (exact.window_weight == 0) return;
  source.define_code("AND_OPERAND_PARAMETERS", ", global const void* window_sums")
      .define_code("AND_OPERANDS", ", window_sums");
}

/// With the scales of a folded norm.
Parameters real_weights(const Task& task) {
  if (!task.norm) return task.convolution()->weights;
  std::vector<float> weights = *task.convolution()->weights;
  const std::vector<float>& scales = *task.norm->weights;
  for (auto row = weights.begin(); row != weights.end(); row += std::ssize(scales))
    std::ranges::transform(scales, std::span(row, scales.size()), row, std::multiplies{});
  return share(std::move(weights));
}

/// For a layer with a folded norm: each output's bias, and the sum of its weights as they are
/// stored, by which a kernel takes the mean off.
std::array<std::vector<float>, 2> normed_parameters(const Task& task, const LayerNorm& norm) {
  const std::vector<float>& scales = *norm.weights;
  const Element element = task.input().element;
  std::vector<float> biases = *task.convolution()->bias;
  std::vector<float> totals(biases.size());
  for (std::size_t output = 0; output < biases.size(); ++output) {
    double bias = biases[output];
    double total = 0;
    for (std::size_t input = 0; input < scales.size(); ++input) {
      const float weight = (*task.convolution()->weights)[output * scales.size() + input];
      std::array<std::byte, sizeof(float)> stored{};
      write_element(element, stored, 0, weight * scales[input]);
      total += read_element(element, stored, 0);
      bias += 1.0 * weight * (*norm.bias)[input];
    }
    biases[output] = static_cast<float>(bias);
    totals[output] = static_cast<float>(total);
  }
  return {std::move(biases), std::move(totals)};
}

Parameters weights_to_store(const Task& task) {
  if (task.is_integer()) return integer_weights(task);
  Parameters weights = real_weights(task);
  if (task.input().element == Element::f16) {
    for (const float weight : *weights) {
      if (std::abs(weight) <= largest_fp16) continue;
      fail("layer {} has a weight of {}, which does not fit fp16. Use fp32", task.layer.name,
           weight);
    }
  }
  return weights;
}

/// Along one axis, the share of taps that miss the padding.
double share_inside(int size, int positions, int taps, int stride, int dilation, int padding) {
  double inside = 0;
  for (int position = 0; position < positions; ++position) {
    for (int tap = 0; tap < taps; ++tap) {
      const int at = position * stride + tap * dilation - padding;
      inside += at >= 0 && at < size ? 1 : 0;
    }
  }
  return inside / positions / taps;
}

}  // namespace

std::string obstacle_to_one_product(const Task& task) {
  if (task.convolution() == nullptr) return "it runs only convolutions";
  return task.convolution()->groups > 1 ? "it does not take groups" : "";
}

bool is_depthwise(const Task& task) {
  const Convolution* convolution = task.convolution();
  const int channels = task.input().shape.channels;
  return convolution != nullptr && convolution->groups == channels &&
         convolution->outputs == channels;
}

int corner_count(const Task& task) { return task.convolution()->pooled ? 4 : 1; }

std::size_t position_count(const Task& task) {
  return task.output.shape.pixels() * corner_count(task);
}

int tap_count(const Task& task) { return task.convolution()->window.size.area(); }

double padding_share(const Task& task) {
  const Window& window = task.convolution()->window;
  const Shape& input = task.input().shape;
  const Extent positions = window.positions(input);
  return 1 - share_inside(input.height, positions.height, window.size.height, window.stride.height,
                          window.dilation.height, window.padding.top) *
                 share_inside(input.width, positions.width, window.size.width, window.stride.width,
                              window.dilation.width, window.padding.left);
}

std::vector<Layout> narrow_or_channels_last(const Task& task, int input) {
  // A prologue takes whole vectors, which on a CPU are longer than a piece.
  if (input > 0 || !task.input().fits_one_piece() || !task.convolution()->prologue.empty()) {
    return {channels_last};
  }
  return {narrow(task.input().element), channels_last};
}

Source convolution_source(const Task& task, const Settings& settings, const Sizes& sizes) {
  const Lists lists(task, sizes);
  Source source(task.device);
  define_operands(source, task)
      .define(settings)
      .define("EXACT", task.exact != nullptr)
      .define("INTEGER", task.is_integer())
      .define_code("LAYER", layer_code(task, sizes))
      .define("HAS_PROLOGUE", !lists.prologue.empty())
      .define_code("PROLOGUE(x, buffers, cell, channel)", "{ " + lists.prologue + " }")
      .define_code("EPILOGUE(x, buffers, cell, channel)", "{ " + lists.epilogue + " }");
  if (task.exact) define_exact_scaling(source, task);
  return source;
}

Parameters integer_weights(const Task& task) {
  if (task.exact) return task.convolution()->weights;
  const std::vector<std::int8_t> weights = integer_filter(task).weights;
  return share({weights.begin(), weights.end()});
}

Constant channel_parameters(const Task& task) {
  const std::size_t stored = task.output.stored_channels();
  const ListWriter lists = Lists(task).writer;
  const ConstantKey of_lists = lists.key();
  ConstantKey key =
      weights_key(task, fmt::format("parameters {} {}", stays_quantised(task), of_lists.packing));
  key.sources.insert(key.sources.end(), of_lists.sources.begin(), of_lists.sources.end());
  const auto fill = [task, stored, lists](std::span<std::byte> data) {
    std::ranges::fill(data, std::byte{});
    lists.write_constants(data);
    const auto put_section = [&](int section, const auto& values) {
      std::memcpy(&data[section * stored * sizeof(float)], values.data(),
                  values.size() * sizeof(float));
    };
    if (task.norm) {
      const auto [biases, totals] = normed_parameters(task, *task.norm);
      put_section(0, biases);
      return put_section(1, totals);
    }
    if (!task.is_integer()) return put_section(0, *task.convolution()->bias);

    const int zero_point = task.input().quantisation.zero_point;
    if (task.exact) {
      put_section(0, task.exact->bias);
      return put_section(
          2, sum_offsets(*task.convolution()->weights, task.exact->bias.size(), zero_point));
    }
    const IntegerFilter filter = integer_filter(task);
    const std::size_t length = filter.weights.size() / filter.bias.size();
    if (length > longest_integer_sum) {
      fail("layer {} sums {} products, and int8 allows {}", task.layer.name, length,
           longest_integer_sum);
    }
    put_section(0, filter.bias);
    put_section(1, filter.scale);
    put_section(2, sum_offsets(filter.weights, filter.bias.size(), zero_point));
  };
  return {lists.size() * sizeof(float), fill, std::move(key)};
}

std::optional<int> used_parameter_bytes(const Task& task) {
  const std::size_t stored = task.output.stored_channels();
  std::size_t floats = Lists(task).writer.size();
  const bool has_constants = floats > 3 * stored;
  if (has_constants && task.open) return {};
  if (!has_constants && task.input().quantisation.zero_point == 0)
    floats = task.is_integer() || task.norm ? 2 * stored : stored;
  return static_cast<int>(std::min<std::size_t>(sizeof(float) * floats, 1 << 30));
}

std::vector<Argument> convolution_arguments(const Task& task, argument::Constant parameters,
                                            std::initializer_list<Argument> more) {
  std::vector<Argument> arguments = layer_arguments(task);
  if (task.exact && task.exact->window_weight != 0)
    arguments.insert(arguments.begin() + 1, argument::Input{1});
  arguments.emplace_back(parameters);
  for (const Argument& another : more) arguments.push_back(another);
  return arguments;
}

WeightWriter::WeightWriter(const Task& task, std::span<std::byte> packed)
    : element_(task.input().element),
      packed_(packed),
      weights_(weights_to_store(task)),
      outputs_(task.convolution()->outputs),
      inputs_(task.input().shape.channels / task.convolution()->groups),
      taps_(tap_count(task)) {}

ConstantKey weights_key(const Task& task, std::string_view packing) {
  if (task.exact) return {};
  const Convolution& convolution = *task.convolution();
  ConstantKey key{fmt::format("{}, {}x{} in {} groups", packing, convolution.window.size.height,
                              convolution.window.size.width, convolution.groups),
                  {convolution.weights, convolution.bias}};
  if (task.norm) key.sources.insert(key.sources.end(), {task.norm->weights, task.norm->bias});
  for (const Tensor& tensor : {task.input(), task.output}) {
    key.packing += fmt::format(", {} {} of {} by {} from {}", to_string(tensor.element),
                               tensor.shape.channels, tensor.stored_channels(),
                               tensor.quantisation.scale, tensor.quantisation.zero_point);
  }
  return key;
}

Constant packed_weights(const Task& task, std::string_view packing, std::size_t count,
                        std::function<void(WeightWriter&)> write) {
  return {count * size_of(task.input().element),
          [task, write = std::move(write)](std::span<std::byte> packed) {
            WeightWriter writer(task, packed);
            write(writer);
          },
          weights_key(task, packing)};
}

Constant weights_in_panels(const Task& task, int panel_width, int inputs) {
  const int outputs = round_up(task.output.stored_channels(), panel_width);
  const int taps = tap_count(task);
  return packed_weights(task, fmt::format("panels {} {}", panel_width, inputs),
                        std::size_t{1} * outputs * taps * inputs, [=](WeightWriter& writer) {
                          for (int panel = 0; panel < outputs; panel += panel_width) {
                            for (int tap = 0; tap < taps; ++tap) {
                              for (int input = 0; input < inputs; ++input) {
                                for (int lane = 0; lane < panel_width; ++lane)
                                  writer.put(panel + lane, input, tap);
                              }
                            }
                          }
                        });
}

}  // namespace cnn
