#include "kernel.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "status.hpp"

namespace cnn::provider {
namespace {

bool holds_halves(const auto& value) {
  return value.GetTensorTypeAndShapeInfo().GetElementType() ==
         ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16;
}

HostTensor to_tensor(Ort::ConstValue value) {
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const std::vector<std::int64_t> shape = info.GetShape();
  HostTensor tensor{{shape.begin(), shape.end()}};
  if (holds_halves(value)) {
    for (const Ort::Float16_t half :
         std::span(value.GetTensorData<Ort::Float16_t>(), info.GetElementCount()))
      tensor.values.push_back(half.ToFloat());
  } else {
    const auto* floats = value.GetTensorData<float>();
    tensor.values.assign(floats, floats + info.GetElementCount());
  }
  return tensor;
}

void fill(Ort::UnownedValue value, const HostTensor& tensor) {
  if (holds_halves(value)) {
    std::ranges::transform(tensor.values, value.GetTensorMutableData<Ort::Float16_t>(),
                           [](float real) { return Ort::Float16_t(real); });
  } else {
    std::ranges::copy(tensor.values, value.GetTensorMutableData<float>());
  }
}

}  // namespace

Kernel::Kernel(Ort::ConstGraph graph, Ort::ConstNode fused, SessionOptions options,
               Ort::Logger logger)
    : OrtNodeComputeInfo{.ort_version_supported = ORT_API_VERSION},
      options_(std::move(options)),
      logger_(logger) {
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

void Kernel::compute(Ort::KernelContext call) {
  NamedTensors results;
  try {
    results = run_on_device(call);
  } catch (const InputError& refusal) {
    if (refusal.missing() == Missing::calibration) throw;
    const std::scoped_lock lock(mutex_);
    if (!host_) {
      report(logger_, ORT_LOGGING_LEVEL_WARNING,
             std::string("calls like this one run on the CPU provider: ") + refusal.what());
    }
    results = run_on_host(call);
  }
  for (const auto& [name, place] : outputs_) {
    const HostTensor& tensor = results.at(name);
    fill(call.GetOutput(place, {tensor.shape.begin(), tensor.shape.end()}), tensor);
  }
}

NamedTensors Kernel::run_on_device(Ort::KernelContext call) {
  NamedTensors tensors;
  for (const auto& [name, place] : inputs_) tensors[name] = to_tensor(call.GetInput(place));
  const std::size_t images = std::max(tensors.at(inputs_.front().name).shape.at(0), 1);

  const std::scoped_lock lock(mutex_);
  if (!model_) model_ = Model::from_onnx(file_);
  // A plan is no larger than its calls. With open sizes, the session sees to that itself.
  if (!model_->has_open_sizes() && images > options_.expected_images) {
    options_.expected_images = options_.expected_images == 0 ? images : std::bit_ceil(images);
    session_.reset();
  }
  if (!session_) session_.emplace(*model_, options_);
  return session_->run(tensors);
}

NamedTensors Kernel::run_on_host(Ort::KernelContext call) {
  if (!host_) {
    Host made;
    made.session =
        Ort::Session(made.environment, file_.data(), file_.size(), Ort::SessionOptions());
    host_ = std::move(made);
  }
  std::vector<const char*> input_names;
  std::vector<const OrtValue*> inputs;
  for (const auto& [name, place] : inputs_) {
    input_names.push_back(name.c_str());
    inputs.push_back(call.GetInput(place));
  }
  std::vector<const char*> output_names(outputs_.size());
  std::ranges::transform(outputs_, output_names.begin(),
                         [](const Port& port) { return port.name.c_str(); });
  std::vector<OrtValue*> outputs(outputs_.size());
  Ort::ThrowOnError(Ort::GetApi().Run(host_->session, nullptr, input_names.data(), inputs.data(),
                                      inputs.size(), output_names.data(), outputs.size(),
                                      outputs.data()));
  NamedTensors results;
  for (const auto& [name, place] : outputs_)
    results[name] = to_tensor(Ort::Value(outputs[place]).GetConst());
  return results;
}

}  // namespace cnn::provider
