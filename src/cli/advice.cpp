#include "advice.hpp"

#include "cnn/error.hpp"

namespace cnn::cli {
namespace {

const char* advice_on(Missing missing) {
  switch (missing) {
    case Missing::calibration:
      return "; give it images with --calibration";
    case Missing::description:
      return "; give one with --model";
    case Missing::image_format:
      return "; say which with --image-format floats or --image-format cifar";
    case Missing::input_size:
      return "; give one with --input-size H,W";
    case Missing::scores:
      return "; name one with --scores, or take them all with `cnn_cifar run`";
    case Missing::nothing:
      break;
  }
  return "";
}

}  // namespace

std::string with_advice(const std::exception& error) {
  const auto* input = dynamic_cast<const InputError*>(&error);
  return std::string(error.what()) + (input != nullptr ? advice_on(input->missing()) : "");
}

}  // namespace cnn::cli
