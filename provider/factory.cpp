// The plugin's entry points, and the factory that they hand to ONNX Runtime.

#include <charconv>
#include <memory>
#include <span>

#include "cnn/version.hpp"
#include "offers.hpp"
#include "provider.hpp"
#include "status.hpp"
#include "system/process.hpp"

namespace cnn::provider {
namespace {

bool runtime_takes_allocators = false;

/// Earlier releases read a provider that is gone, when they free an output that has outlived it.
bool takes_allocators(std::string_view release) {
  constexpr int first_minor = 28;
  int minor = 0;
  std::from_chars(release.data() + release.find('.') + 1, release.data() + release.size(), minor);
  return minor >= first_minor;
}

OrtEpFactory make_factory() {
  OrtEpFactory made{.ort_version_supported = ORT_API_VERSION};
  made.GetName = [](const OrtEpFactory*) noexcept { return provider_name; };
  made.GetVendor = [](const OrtEpFactory*) noexcept { return "cnn_cifar"; };
  made.GetVendorId = [](const OrtEpFactory*) noexcept { return std::uint32_t{0}; };
  made.GetVersion = [](const OrtEpFactory*) noexcept {
    static const std::string text(version());
    return text.c_str();
  };
  made.GetSupportedDevices = [](OrtEpFactory* factory, const OrtHardwareDevice* const* devices,
                                std::size_t device_count, OrtEpDevice** offers, std::size_t room,
                                std::size_t* count) noexcept {
    return status_of([&] {
      *count = offer_devices(*factory, {devices, device_count}, {offers, room},
                             runtime_takes_allocators);
    });
  };
  made.CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*,
                     const OrtKeyValuePairs* const* chosen, std::size_t count,
                     const OrtSessionOptions* options, const OrtLogger* logger,
                     OrtEp** provider) noexcept {
    return status_of([&] {
      *provider = std::make_unique<Provider>(Ort::ConstSessionOptions(options),
                                             selector_of({chosen, count}), Ort::Logger(logger))
                      .release();
    });
  };
  made.ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
    delete static_cast<Provider*>(provider);
  };
  // ONNX Runtime insists on one for sessions to share. Each provider has its own besides.
  made.CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                            OrtAllocator** allocator) noexcept {
    return status_of([&] {
      *allocator = std::make_unique<OutputAllocator>(std::make_shared<OutputMemory>()).release();
    });
  };
  made.ReleaseAllocator = [](OrtEpFactory*, OrtAllocator* allocator) noexcept {
    delete static_cast<OutputAllocator*>(allocator);
  };
  made.CreateDataTransfer = [](OrtEpFactory*,
                               OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
    *transfer = nullptr;
    return nullptr;
  };
  made.IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  return made;
}

}  // namespace
}  // namespace cnn::provider

// NOLINTBEGIN(readability-identifier-naming): ONNX Runtime looks for these names.
#pragma GCC visibility push(default)
extern "C" OrtStatus* CreateEpFactories(const char* /*name*/, const OrtApiBase* base,
                                        const OrtLogger* /*logger*/, OrtEpFactory** factories,
                                        std::size_t room, std::size_t* count) {
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (api == nullptr) {
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "this ONNX Runtime is older than the provider");
  }
  Ort::InitApi(api);
  // ONNX Runtime unloads it when it is unregistered, even if a session still uses it.
  cnn::system::pin_own_module();
  cnn::provider::runtime_takes_allocators =
      cnn::provider::takes_allocators(base->GetVersionString());
  static OrtEpFactory factory = cnn::provider::make_factory();
  *count = room > 0 ? 1 : 0;
  if (room > 0) factories[0] = &factory;
  return nullptr;
}

extern "C" OrtStatus* ReleaseEpFactory(OrtEpFactory* /*factory*/) { return nullptr; }
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
