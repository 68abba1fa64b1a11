#include "provider.hpp"

#include <memory>
#include <span>

#include "kernel.hpp"
#include "partition.hpp"
#include "status.hpp"

namespace cnn::provider {
namespace {

SessionOptions read_options(Ort::ConstSessionOptions options) {
  // ONNX Runtime files them under the provider's name in lower case.
  const auto option = [&](const std::string& name, const std::string& usual) {
    return options.GetConfigEntryOrDefault(("ep.openclexecutionprovider." + name).c_str(), usual);
  };
  const DeviceInfo device = find_device(option("device", ""));
  const Precision precision = parse_precision(option("precision", "fp32"));
  if (std::ranges::count(device.precisions, precision) == 0)
    throw InputError(device.name + " does not offer " + std::string(to_string(precision)));
  return {.device = std::to_string(device.index), .precision = precision, .purpose = Purpose::run};
}

}  // namespace

Provider::Provider(Ort::ConstSessionOptions options, Ort::Logger logger)
    : OrtEp{.ort_version_supported = ORT_API_VERSION},
      options_(read_options(options)),
      logger_(logger) {
  GetName = [](const OrtEp*) noexcept { return provider_name; };
  GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* claims) noexcept {
    return status_of([&] { static_cast<Provider*>(self)->claim(Ort::ConstGraph(graph), claims); });
  };
  Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, std::size_t count,
               OrtNodeComputeInfo** kernels, OrtNode** /*precompiled*/) noexcept {
    const auto* provider = static_cast<const Provider*>(self);
    return status_of([&] {
      for (std::size_t index = 0; index < count; ++index) {
        auto kernel =
            std::make_unique<Kernel>(Ort::ConstGraph(graphs[index]), Ort::ConstNode(fused[index]),
                                     provider->options_, provider->logger_);
        kernels[index] = kernel.release();
      }
    });
  };
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** kernels, std::size_t count) noexcept {
    for (OrtNodeComputeInfo* kernel : std::span(kernels, count))
      delete static_cast<Kernel*>(kernel);
  };
}

void Provider::claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo* claims) const {
  if (graph.GetParentNode() != nullptr) return;  // The body of a loop or a branch.
  const OrtNodeFusionOptions fusion{ORT_API_VERSION, /*drop_constant_initializers=*/true};
  for (const std::vector<Ort::ConstNode>& part : partition(graph)) {
    const std::vector<const OrtNode*> nodes(part.begin(), part.end());
    Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(claims, nodes.data(),
                                                                        nodes.size(), &fusion));
    report(logger_, ORT_LOGGING_LEVEL_INFO,
           "claimed " + std::to_string(nodes.size()) + " nodes from " + part.front().GetName());
  }
}

}  // namespace cnn::provider
