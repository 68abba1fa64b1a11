#pragma once

#include <onnxruntime_cxx_api.h>

#include <span>
#include <string>

namespace cnn::provider {

/// Lists the provider under the most capable OpenCL device of each kind, so that ONNX Runtime's
/// policies get the kind that they ask for. Returns how many of `offers` it has filled.
std::size_t offer_devices(OrtEpFactory& factory, std::span<const OrtHardwareDevice* const> known,
                          std::span<OrtEpDevice*> offers, bool lends_memory);

/// The selector for find_device() that the chosen offers stand for, by their metadata.
std::string selector_of(std::span<const OrtKeyValuePairs* const> chosen);

}  // namespace cnn::provider
