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
    case Missing::normalisation:
      return "; say how with --preprocess imagenet, unit (0..1), bytes (0..255) or the model's "
             "config.json, or with --mean and --std";
    case Missing::fit:
      return "; say how with --stretch, --resize N (which crops the centre) or --letterbox";
    case Missing::force:
      return "; give another name, or --force to replace it";
    case Missing::class_names:
      return "; name the model's classes, in its own order, with --classes";
    case Missing::count:
      return "; say how many images to take with --count";
    case Missing::labels:
      return "; give all the labels with --labels, or go without an accuracy with --no-labels";
    case Missing::label_trust:
      return "; if the labels are right as they are, say so with --trust-labels";
    case Missing::floats:
      return "; say what they hold with --floats prepared (already normalised), unit (0..1) or "
             "bytes (0..255)";
    case Missing::tiles:
      return "; a model that gives maps can take a large picture in pieces, with `cnn_cifar run "
             "--tile N`";
    case Missing::detector_head:
      return "; say which with --head";
    case Missing::box_format:
      return "; say what they are with --boxes, such as xyxyn or cxcywh";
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
