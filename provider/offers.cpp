#include "offers.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "cnn/device.hpp"
#include "output_memory.hpp"

namespace cnn::provider {
namespace {

constexpr const char* index_key = "opencl_device";

/// ONNX Runtime does not find every GPU, such as one in a container. Sessions may outlive the
/// factory, so what is made for those stays.
const OrtHardwareDevice* hardware_for(const DeviceInfo& device,
                                      std::span<const OrtHardwareDevice* const> known) {
  const bool is_cpu = device.kind == DeviceKind::cpu;
  const OrtHardwareDeviceType type = is_cpu ? OrtHardwareDeviceType_CPU : OrtHardwareDeviceType_GPU;
  for (const OrtHardwareDevice* handle : known) {
    const Ort::ConstHardwareDevice hardware(handle);
    if (hardware.Type() == type && (is_cpu || hardware.VendorId() == device.vendor_id))
      return handle;
  }
  static std::mutex mutex;
  static std::map<int, OrtHardwareDevice*> made;
  const std::scoped_lock lock(mutex);
  OrtHardwareDevice*& own = made[device.index];
  if (own == nullptr) {
    Ort::ThrowOnError(Ort::GetEpApi().CreateHardwareDevice(type, device.vendor_id, device.index,
                                                           device.platform.c_str(), nullptr, &own));
  }
  return own;
}

}  // namespace

std::size_t offer_devices(OrtEpFactory& factory, std::span<const OrtHardwareDevice* const> known,
                          std::span<OrtEpDevice*> offers, bool lends_memory) {
  const std::vector<DeviceInfo> all = list_devices();
  const auto is_there = [&](DeviceKind kind) {
    return std::ranges::any_of(
        all, [&](const DeviceInfo& each) { return each.kind == kind && !each.precisions.empty(); });
  };
  std::vector<DeviceInfo> best;
  if (is_there(DeviceKind::gpu)) best.push_back(find_device("gpu"));
  if (is_there(DeviceKind::cpu)) best.push_back(find_device("cpu"));
  if (best.empty() && is_there(DeviceKind::other)) best.push_back(find_device());
  best.resize(std::min(best.size(), offers.size()));
  for (std::size_t count = 0; const DeviceInfo& device : best) {
    Ort::ConstHardwareDevice hardware(hardware_for(device, known));
    const Ort::KeyValuePairs metadata(std::unordered_map<std::string, std::string>{
        {index_key, std::to_string(device.index)}, {"opencl_name", device.name}});
    Ort::EpDevice offer(factory, hardware, metadata.GetConst());
    if (lends_memory)
      Ort::ThrowOnError(Ort::GetEpApi().EpDevice_AddAllocatorInfo(offer, OutputMemory::info()));
    offers[count++] = offer.release();
  }
  return best.size();
}

std::string selector_of(std::span<const OrtKeyValuePairs* const> chosen) {
  const char* index =
      chosen.size() == 1 ? Ort::ConstKeyValuePairs(chosen[0]).GetValue(index_key) : nullptr;
  return index != nullptr ? index : "";
}

}  // namespace cnn::provider
