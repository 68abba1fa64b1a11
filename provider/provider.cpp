#include "provider.hpp"

#include <algorithm>
#include <memory>
#include <span>

#include "kernel.hpp"
#include "partition.hpp"
#include "status.hpp"

namespace cnn::provider {
namespace {

constexpr const char* no_contexts =
    "EPContext models are neither written nor read. Give it the model itself: built kernels are "
    "kept in the user's cache";

bool is_our_context(Ort::ConstNode node) {
  Ort::ConstOpAttr attribute;
  std::string source;
  return node.GetOperatorType() == "EPContext" &&
         node.GetAttributeByName("source", attribute).IsOK() && attribute != nullptr &&
         attribute.GetValue(source).IsOK() && source == provider_name;
}

SessionOptions read_options(Ort::ConstSessionOptions options, const std::string& offered) {
  if (options.GetConfigEntryOrDefault("ep.context_enable", "0") == "1")
    throw InputError(no_contexts);
  // ONNX Runtime files them under the provider's name in lower case.
  const auto option = [&](const std::string& name, const std::string& usual) {
    return options.GetConfigEntryOrDefault(("ep.openclexecutionprovider." + name).c_str(), usual);
  };
  const std::string selector = option("device", "");
  const DeviceInfo device = find_device(selector.empty() ? offered : selector);
  const Precision precision = parse_precision(option("precision", "fp32"));
  if (std::ranges::count(device.precisions, precision) == 0)
    throw InputError(device.name + " does not offer " + std::string(to_string(precision)));
  return {.device = std::to_string(device.index), .precision = precision, .purpose = Purpose::run};
}

}  // namespace

Provider::Provider(Ort::ConstSessionOptions options, const std::string& offered, Ort::Logger logger)
    : OrtEp{.ort_version_supported = ORT_API_VERSION},
      options_(read_options(options, offered)),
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
                                     provider->options_, *provider->memory_);
        kernels[index] = kernel.release();
      }
    });
  };
  CreateAllocator = [](OrtEp* self, const OrtMemoryInfo*, OrtAllocator** allocator) noexcept {
    return status_of([&] {
      *allocator =
          std::make_unique<OutputAllocator>(static_cast<Provider*>(self)->memory_).release();
    });
  };
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** kernels, std::size_t count) noexcept {
    for (OrtNodeComputeInfo* kernel : std::span(kernels, count))
      delete static_cast<Kernel*>(kernel);
  };
}

void Provider::claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo* claims) const {
  if (graph.GetParentNode() != nullptr) return;  // The body of a loop or a branch.
  if (std::ranges::any_of(graph.GetNodes(), is_our_context)) throw InputError(no_contexts);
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
