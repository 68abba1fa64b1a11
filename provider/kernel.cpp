#include "kernel.hpp"

#include <algorithm>
#include <utility>

#include "status.hpp"

namespace cnn::provider {
namespace {

/// For calls that are not as expected, and so get a model of just their sizes.
constexpr std::size_t most_sessions = 4;

ValueType type_of_value(const Ort::TensorTypeAndShapeInfo& info) {
  return type_at_edge(info.GetElementType()).value();
}

HostTensor view_of_input(Ort::ConstValue value) {
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const Sizes shape = info.GetShape();
  if (!std::ranges::all_of(shape, [](std::int64_t size) { return std::in_range<int>(size); }))
    throw InputError("an axis of an input is too long");
  return HostTensor::view({shape.begin(), shape.end()}, type_of_value(info),
                          value.GetTensorRawData());
}

/// Inputs whose first axis is open must all have the batch there.
bool are_as_expected(const std::vector<Sizes>& found, const std::vector<Sizes>& expected) {
  for (std::size_t input = 0; input < found.size(); ++input) {
    const auto fits = [](std::int64_t size, std::int64_t wanted) {
      return wanted < 0 || size == wanted;
    };
    if (!std::ranges::equal(found[input], expected[input], fits)) return false;
    if (expected[input].front() < 0 && found[input].front() != found.front().front()) return false;
  }
  return true;
}

/// Where first axes differ, the first input's is the batch, and all images share the other inputs.
std::vector<Sizes> declared_as_found(std::vector<Sizes> sizes) {
  if (sizes.front().empty() || sizes.front().front() == 1) return sizes;
  const auto has_batch = [batch = sizes.front().front()](const Sizes& each) {
    return !each.empty() && each.front() == batch;
  };
  if (std::ranges::all_of(sizes, has_batch)) return sizes;
  for (Sizes& each : sizes) {
    if (has_batch(each)) each.front() = -1;
  }
  return sizes;
}

}  // namespace

Kernel::Kernel(Ort::ConstGraph graph, Ort::ConstNode fused, SessionOptions options,
               OutputMemory& memory)
    : OrtNodeComputeInfo{.ort_version_supported = ORT_API_VERSION},
      options_(std::move(options)),
      memory_(&memory) {
  Subgraph subgraph{graph.GetNodes(), {}, fused.GetOutputs()};
  for (const Ort::ConstValueInfo& output : subgraph.outputs)
    outputs_.push_back({output.GetName(), outputs_.size()});
  // In the order of their first use, as when the subgraph was claimed: the first sets the batch.
  const std::vector<Ort::ConstValueInfo> given = fused.GetInputs();
  for (const Ort::ConstNode& node : subgraph.nodes) {
    for (const Ort::ConstValueInfo& input : node.GetInputs()) {
      if (input == nullptr || input.IsConstantInitializer()) continue;
      const std::string name = input.GetName();
      const auto found = std::ranges::find(given, name, [](auto each) { return each.GetName(); });
      if (found == given.end() || std::ranges::count(inputs_, name, &Port::name) > 0) continue;
      inputs_.push_back({name, static_cast<std::size_t>(found - given.begin())});
      subgraph.inputs.push_back(input);
      expected_.push_back(input.TypeInfo().GetTensorTypeAndShapeInfo().GetShape());
    }
  }
  file_ = serialise(graph, subgraph);

  CreateState = [](OrtNodeComputeInfo* self, OrtNodeComputeContext*, void** state) -> OrtStatus* {
    *state = self;
    return nullptr;
  };
  Compute = [](OrtNodeComputeInfo* self, void* /*state*/, OrtKernelContext* call) {
    return status_of([&] { static_cast<Kernel*>(self)->compute(Ort::KernelContext(call)); });
  };
  ReleaseState = [](OrtNodeComputeInfo*, void* /*state*/) {};
}

std::shared_ptr<Session> Kernel::session_for(const NamedTensors& inputs) {
  std::vector<Sizes> sizes;
  for (const Port& port : inputs_) {
    const std::vector<int>& shape = inputs.at(port.name).shape;
    sizes.emplace_back(shape.begin(), shape.end());
  }
  SessionOptions options = options_;
  options.expected_images = sizes.front().empty() ? 1 : sizes.front().front();
  sizes = are_as_expected(sizes, expected_) ? expected_ : declared_as_found(sizes);

  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(sessions_, sizes, [](auto& each) { return each.first; });
  if (known != sessions_.end()) {
    sessions_.splice(sessions_.begin(), sessions_, known);
  } else {
    if (sessions_.size() == most_sessions) sessions_.pop_back();
    const Model model =
        Model::from_onnx(sizes == expected_ ? file_ : with_input_sizes(file_, sizes));
    // An open model's plans follow its calls, each size by itself.
    if (model.has_open_sizes()) options.expected_images = 0;
    sessions_.emplace_front(sizes, std::make_shared<Session>(model, options));
  }
  return sessions_.front().second;
}

void Kernel::compute(Ort::KernelContext call) {
  NamedTensors inputs;
  for (const auto& [name, place] : inputs_) inputs[name] = view_of_input(call.GetInput(place));
  const std::shared_ptr<Session> session = session_for(inputs);
  memory_->draw_on(session);
  const auto make_output = [&](const std::string& name, const std::vector<int>& shape) {
    const std::size_t place = std::ranges::find(outputs_, name, &Port::name)->place;
    Ort::UnownedValue value = call.GetOutput(place, Sizes(shape.begin(), shape.end()));
    return HostTensor::view(shape, type_of_value(value.GetTensorTypeAndShapeInfo()),
                            value.GetTensorMutableRawData());
  };
  RunOptions options;
  // Where a size is 0, only the run tells it, or there is nothing to write.
  for (const TensorInfo& output : session->outputs_for(inputs)) {
    if (std::ranges::count(output.shape, 0) == 0)
      options.out[output.name] = make_output(output.name, output.shape);
  }
  for (const auto& [name, result] : session->run(inputs, options)) {
    if (options.out.contains(name)) continue;
    const HostTensor output = make_output(name, result.shape);
    if (result.size() > 0) std::ranges::copy(result.bytes(), output.writable_data());
  }
}

}  // namespace cnn::provider
