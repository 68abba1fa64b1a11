#pragma once

#include <onnxruntime_cxx_api.h>

#include "cnn/error.hpp"

namespace cnn::provider {

inline constexpr const char* provider_name = "OpenCLExecutionProvider";

/// Runs `work`, and turns what it throws into a status: no exception may enter ONNX Runtime.
OrtStatus* status_of(const auto& work) noexcept {
  const auto failure = [](OrtErrorCode code, const std::exception& error) {
    return Ort::GetApi().CreateStatus(code,
                                      (provider_name + (": " + std::string(error.what()))).c_str());
  };
  try {
    work();
    return nullptr;
  } catch (const Ort::Exception& error) {
    return failure(error.GetOrtErrorCode(), error);
  } catch (const InputError& error) {
    return failure(ORT_INVALID_ARGUMENT, error);
  } catch (const std::exception& error) {
    return failure(ORT_EP_FAIL, error);
  }
}

inline void report(const Ort::Logger& logger, OrtLoggingLevel level, const std::string& message) {
  logger.LogMessage(level, ORT_TSTR("cnn_cifar"), 0, provider_name, message.c_str());
}

}  // namespace cnn::provider
