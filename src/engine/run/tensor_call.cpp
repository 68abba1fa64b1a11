#include "engine/run/tensor_call.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "core/copy_values.hpp"
#include "core/fail.hpp"
#include "engine/run/feeding.hpp"
#include "engine/run/tensor_transfers.hpp"

namespace cnn {
namespace {

/// A device holds every other real type as float32, and every other integer as int32.
ValueType held_as(ValueType type) {
  using enum ValueType;
  constexpr std::array own{float16, bfloat16, uint8, boolean};
  if (std::ranges::count(own, type) > 0) return type;
  return is_real(type) ? float32 : int32;
}

/// What values that have to be staged anyway go up as. If the network's first step would only round
/// them, the host does, and half as much crosses the bus.
ValueType staged_as(const Network& network, std::size_t port, ValueType given) {
  const Plan& plan = network.plan();
  if (const ValueType own = network.fused().graph.inputs[port].type; !is_real(own))
    return held_as(own);
  if (held_as(given) == ValueType::float32 && plan.device.discrete) {
    const Element element = plan.tensors[plan.inputs[port]].element;
    if (element == Element::f16) return ValueType::float16;
    if (element == Element::bf16) return ValueType::bfloat16;
  }
  return held_as(given);
}

/// A varying length comes with the values, so their type must hold it too.
ValueType leaves_as(const Graph& graph, const GraphOutput& output) {
  if (output.varying_axis < 0) return output.type;
  return graph.domain_of(output.value) == Domain::integer ? ValueType::int32 : ValueType::float32;
}

Layout own_layout(const GraphInput& input) { return input.channels_last ? interleaved : planar; }

/// One that holds its values for each of so many images.
HostTensor repeated(const HostTensor& tensor, std::size_t images) {
  std::vector<int> shape = tensor.shape;
  HostTensor::Strides strides = tensor.strides();
  shape.insert(shape.begin(), static_cast<int>(images));
  strides.insert(strides.begin(), 0);
  return HostTensor::view(shape, tensor.type, tensor.data(), strides,
                          std::make_shared<HostTensor>(tensor));
}

/// For an output in C order whose images take turns of `run` values: a view in which each lies
/// whole.
HostTensor image_by_image(const HostTensor& tensor, std::size_t images, int run) {
  const auto count = static_cast<int>(images);
  const auto runs = static_cast<int>(tensor.size() / images / run);
  return HostTensor::view({runs, count, run}, tensor.type, tensor.writable_data())
      .transposed({1, 0, 2});
}

void require_outputs(const Graph& graph, const auto& names) {
  for (const std::string& name : names) {
    if (std::ranges::count(graph.outputs, name, &GraphOutput::name) > 0) continue;
    std::string known;
    for (const GraphOutput& output : graph.outputs) known += fmt::format(" '{}'", output.name);
    fail("the model has no output '{}'. It has{}", name, known);
  }
}

HostTensor as_small_integers(const HostTensor& tensor, const std::string& label) try {
  return tensor.as(ValueType::int8);
} catch (const InputError& error) {
  fail("{}: {}", label, error.what());
}

/// `bounded` has the output's values at their longest, and then their true length.
HostTensor at_true_length(const GraphOutput& output, const HostTensor& bounded) {
  std::vector<int> shape = output.dims;
  const int size = static_cast<int>(bounded.size());
  const int length =
      size > 0 ? bounded.rows(size - 1, 1).as(ValueType::int32).values<std::int32_t>().front() : 0;
  if (length < 0 || length > shape[output.varying_axis])
    fail("the output '{}' would have a length of {}, and has room for {}", output.name, length,
         shape[output.varying_axis]);
  shape[output.varying_axis] = length;
  HostTensor result = HostTensor::empty(shape, output.type);
  if (result.size() == 0) return result;
  const HostTensor::Strides strides =
      HostTensor::view(output.dims, bounded.type, bounded.data()).strides();
  const HostTensor live =
      HostTensor::view(shape, bounded.type, bounded.data(), strides).as(bounded.type);
  scatter(live.type, live.bytes(), result, 0);
  return result;
}

/// Such as a broadcast array, which several threads would write at once.
bool overlaps_itself(const HostTensor& tensor) {
  std::vector<std::pair<std::ptrdiff_t, int>> axes;
  for (const std::ptrdiff_t stride : tensor.strides())
    axes.emplace_back(std::abs(stride), tensor.shape[axes.size()]);
  std::ranges::sort(axes);
  auto reach = static_cast<std::ptrdiff_t>(size_of(tensor.type));
  for (const auto& [stride, size] : axes) {
    if (size > 1 && stride < reach) return tensor.size() > 0;
    reach += stride * std::max(size - 1, 0);
  }
  return false;
}

}  // namespace

PixelRule pixel_rule_of(const ModelData& model) {
  return {model.normalisation.mean, model.normalisation.deviation, model.preparation.bgr};
}

TensorCall::TensorCall(const Network& network, const ModelData& model, const NamedTensors& inputs,
                       std::size_t images, const RunOptions& options)
    : network_(&network), model_(&model), call_{.images = images, .batch = network.plan().batch()} {
  const Graph& graph = model.graph;
  require_outputs(graph, options.only);
  require_outputs(graph, options.keep);
  require_outputs(graph, std::views::keys(options.out));
  for (std::size_t port = 0; port < graph.outputs.size(); ++port) {
    const std::string& name = graph.outputs[port].name;
    if (options.only.empty() || options.only.contains(name) || options.keep.contains(name) ||
        options.out.contains(name))
      add_output(port, graph.outputs[port], options);
  }
  const Signature exits = std::exchange(signature_, {});
  for (std::size_t port = 0; port < graph.inputs.size(); ++port)
    add_input(port, inputs.at(graph.inputs[port].name));
  std::ranges::copy(exits, std::back_inserter(signature_));
}

Signature TensorCall::usual_signature(const Network& network, const ModelData& model) {
  Signature signature;
  for (std::size_t port = 0; const GraphInput& input : model.graph.inputs) {
    const Element element = element_holding(staged_as(network, port, input.type));
    signature.push_back({true, port++, element, own_layout(input)});
  }
  for (std::size_t port = 0; const GraphOutput& output : model.graph.outputs)
    signature.push_back({false, port++, element_holding(held_as(leaves_as(model.graph, output)))});
  return signature;
}

HostTensor TensorCall::destination_for(const GraphOutput& output, const RunOptions& options) {
  const std::vector<int> shape = shape_for(output, call_.images);
  const auto given = options.out.find(output.name);
  if (output.varying_axis >= 0) {
    if (given != options.out.end())
      fail("the output '{}' takes no array, since its length depends on the data", output.name);
    const Graph& graph = model_->graph;
    const auto size = static_cast<int>(call_.images * graph.shape_of(output.value).size());
    return result_tensor(network_->context(), {size}, leaves_as(graph, output));
  }
  if (given == options.out.end()) return result_tensor(network_->context(), shape, output.type);

  const HostTensor& array = given->second;
  const auto refuse = [&](std::string_view cause) {
    fail("the array for the output '{}' {}", output.name, cause);
  };
  if (options.keep.contains(output.name)) refuse("has no use, if that is kept on the device");
  if (array.is_on_device()) refuse("must lie in host memory");
  if (array.shape != shape)
    refuse(fmt::format("must be [{}], not [{}]", fmt::join(shape, ", "),
                       fmt::join(array.shape, ", ")));
  if (array.type != output.type && !(is_real(array.type) && is_real(output.type)))
    refuse(fmt::format("must be {}, not {}", to_string(output.type), to_string(array.type)));
  if (!array.is_writable()) refuse("is read-only");
  if (overlaps_itself(array)) refuse("holds some places twice");
  const auto extent = extent_of(array);
  const bool is_shared = std::ranges::any_of(results_, [&](const auto& other) {
    return array.is_in_c_order() && other.second.is_in_c_order() && !other.second.is_on_device() &&
           overlap(extent, other.second.bytes());
  });
  if (is_shared) refuse("shares memory with another's");
  written_.push_back(extent);
  return array;
}

void TensorCall::add_output(std::size_t port, const GraphOutput& output,
                            const RunOptions& options) {
  const Context& context = network_->context();
  const std::size_t each = model_->graph.shape_of(output.value).size();
  const bool takes_turns =
      call_.images > 1 && output.batch_run > 0 && std::cmp_not_equal(output.batch_run, each);
  // Only the host can interleave images, and its tensor serves a later call as well.
  const bool is_kept = options.keep.contains(output.name) && !options.out.contains(output.name) &&
                       !takes_turns && output.varying_axis < 0 && call_.images > 0;
  HostTensor tensor = is_kept ? HostTensor(shape_for(output, call_.images), output.type,
                                           std::make_shared<DeviceValues>(
                                               context, call_.images * each, held_as(output.type)))
                              : destination_for(output, options);
  results_[output.name] = tensor;
  if (takes_turns && !tensor.is_in_c_order())
    tensor = detours_.emplace_back(HostTensor::empty(tensor.shape, tensor.type), tensor).first;
  if (takes_turns) tensor = image_by_image(tensor, call_.images, output.batch_run);
  const ValueType type = held_as(tensor.type);
  signature_.push_back({false, port, element_holding(type)});
  call_.outputs.push_back(
      transfer_to(context, tensor, type, each, fmt::format("the output '{}'", output.name)));
}

void TensorCall::add_input(std::size_t port, HostTensor tensor) {
  const Context& context = network_->context();
  const GraphInput& input = model_->graph.inputs[port];
  const std::string label = fmt::format("the input '{}'", input.name);
  Holding holding{true, port, Element::f32, own_layout(input)};
  if (is_real(input.type) && !is_real(tensor.type)) {
    if (tensor.type != ValueType::uint8 || port > 0 || model_->normalisation.assumed) {
      fail(
          "{} must be {}, not {}: only a first input's bytes are normalised, if the model says how",
          label, to_string(input.type), to_string(tensor.type));
    }
    holding.rule.pixels = pixel_rule_of(*model_);
  }

  const bool is_shared = !input.batched && call_.images != 1;
  const DeviceValues* kept = DeviceValues::of(tensor, context);
  const bool needs_check = !is_real(input.type) && tensor.type != input.type;
  ValueType type = kept != nullptr ? kept->type() : tensor.type;
  if (kept == nullptr || is_shared || needs_check) {
    if (tensor.is_on_device()) tensor = tensor.as(tensor.type);
    // The device's int32 would take more than it holds.
    if (input.type == ValueType::int8) tensor = as_small_integers(tensor, label);
    // A result may take an input's place, as a video model's state does.
    const auto is_written = [&](auto extent) { return overlap(extent, extent_of(tensor)); };
    if (std::ranges::any_of(written_, is_written)) {
      HostTensor copy = result_tensor(context, tensor.shape, tensor.type);
      gather(tensor, 0, copy.type, {copy.writable_data(), copy.bytes().size()});
      tensor = copy;
    }
    std::tie(tensor, holding.layout) = in_order_of_memory(tensor, input.shape, holding.layout);
    if (is_shared) tensor = repeated(tensor, call_.images);
    const bool stays = !needs_check && lies_ready(context, tensor, held_as(tensor.type));
    type = stays ? tensor.type : staged_as(*network_, port, tensor.type);
  }
  holding.element = element_holding(type);
  signature_.push_back(holding);
  call_.inputs.push_back(transfer_from(context, tensor, type, input.shape.size(), label));
  in_use_.push_back(std::move(tensor));
}

NamedTensors TensorCall::finish() {
  for (const auto& [made, given] : detours_) scatter(made.type, made.bytes(), given, 0);
  for (const GraphOutput& output : model_->graph.outputs) {
    const auto found = results_.find(output.name);
    if (output.varying_axis >= 0 && found != results_.end())
      found->second = at_true_length(output, found->second);
  }
  return std::move(results_);
}

}  // namespace cnn
