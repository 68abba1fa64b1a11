#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cnn/calibration_report.hpp"
#include "cnn/head.hpp"
#include "cnn/images.hpp"
#include "cnn/preparation.hpp"
#include "cnn/shape.hpp"
#include "cnn/tensor.hpp"
#include "cnn/weight_type.hpp"
#include "cnn/window.hpp"

namespace cnn {
struct ModelData;  // Internal, so declared ahead of what is exported.
}

#pragma GCC visibility push(default)
namespace cnn {

/// A network with its weights. Immutable, and cheap to copy.
class Model {
 public:
  explicit Model(ModelData data);

  /// Takes raw float32 or safetensors weights, or an .onnx file. Without a JSON `description`, a
  /// safetensors file describes itself and raw weights are those of VGG-16. An .onnx file takes its
  /// preparation, class names and head from its metadata, and from the files that timm or
  /// Transformers saved beside it or above its onnx folder.
  static Model load(const std::filesystem::path& weights,
                    const std::filesystem::path& description = {});
  /// Takes the bytes of an .onnx file that has no side files.
  static Model from_onnx(std::string bytes);
  /// The VGG-16 that comes with the library.
  static Model bundled();

  /// Writes safetensors that stand alone if the name ends so, and otherwise raw float32 weights.
  void save(const std::filesystem::path& path, WeightType type = WeightType::float32) const;

  /// Both are on the 0..1 scale, as torchvision gives them: one value, one for each channel, or
  /// none to keep the model's own. A change drops the calibration, which no longer holds.
  [[nodiscard]] Model with_normalisation(std::span<const double> mean,
                                         std::span<const double> deviation) const;
  /// Says what images of floats hold. Without it they are taken as prepared, unless they look raw.
  [[nodiscard]] Model with_floats(Floats floats) const;
  [[nodiscard]] Model with_preparation(const Preparation& preparation) const;
  /// Takes the preparation, the normalisation and any open size from a Hugging Face
  /// preprocessor_config.json, or from timm's config.json. In place of a file, "imagenet" is
  /// torchvision's usual recipe, and "unit" and "bytes" give pixels from 0 to 1 or to 255.
  [[nodiscard]] Model with_preprocessing_from(const std::filesystem::path& path) const;
  /// Takes a text file with one name a line.
  [[nodiscard]] Model with_class_names_from(const std::filesystem::path& path) const;
  [[nodiscard]] Model with_class_names(std::vector<std::string> names) const;
  /// Names the output that holds the class scores, where more than one could.
  [[nodiscard]] Model with_scores(std::string output) const;
  /// For logits that the model does not end with a softmax or a sigmoid of its own.
  [[nodiscard]] Model with_head(Head head) const;

  /// Puts inner tensors ahead of the outputs, in the order in which they are made, and so keeps
  /// them from being fused away. A name is a description's layer, an ONNX tensor or node, or "all".
  /// An ONNX model is imported anew, so calibrate it afterwards.
  [[nodiscard]] Model with_layers(const std::vector<std::string>& names) const;

  /// Whether the file leaves a size open, other than the batch. A Session then takes any.
  [[nodiscard]] bool has_open_sizes() const;
  /// Fixes the open heights and widths. Throws an InputError if the file fixes others.
  [[nodiscard]] Model with_input_size(int height, int width) const;
  /// Fixes the open sizes as these images or tensors have them.
  [[nodiscard]] Model sized_for(const Shape& image) const;
  [[nodiscard]] Model sized_for(const NamedTensors& inputs) const;
  /// The least height and width, from these on, that the model takes: what to pad a picture to.
  /// Throws an InputError if there are none.
  [[nodiscard]] Extent padded_size(int height, int width) const;

  /// What Session::run() takes and gives, in the file's order.
  [[nodiscard]] std::vector<TensorInfo> inputs() const;
  [[nodiscard]] std::vector<TensorInfo> outputs() const;

  /// Of the first input, with 0 for a size that is open.
  [[nodiscard]] Shape input_shape() const;
  /// Whether it has one input, and one output that looks like class scores. While a size is open,
  /// that is not known, and it is false.
  [[nodiscard]] bool is_classifier() const;
  /// What gives the probabilities of Results::logits.
  [[nodiscard]] Head head() const;
  /// While a size is open, only those that it has been given.
  [[nodiscard]] const std::vector<std::string>& class_names() const;
  /// What an ONNX file notes about itself.
  [[nodiscard]] const std::map<std::string, std::string>& metadata() const;
  /// How open_dataset() fits pictures to it.
  [[nodiscard]] const Preparation& preparation() const;
  /// How int8 compared with fp32, if calibrate() made its ranges.
  [[nodiscard]] const std::optional<CalibrationReport>& calibration() const;
  /// On the 0..1 scale, for each channel in the model's order.
  [[nodiscard]] std::vector<double> mean() const;
  [[nodiscard]] std::vector<double> deviation() const;
  /// As given to with_floats().
  [[nodiscard]] std::optional<Floats> floats() const;
  [[nodiscard]] const Sources& sources() const;
  /// True while nothing has given it a normalisation. It then takes only floats that are prepared.
  [[nodiscard]] bool normalisation_is_assumed() const;
  /// Throws now the InputError that a session would throw for want of a normalisation.
  void check_images(const ImageSource& images) const;
  /// The ONNX file that it came from, if any, with its side files and configuration files.
  [[nodiscard]] std::vector<std::filesystem::path> onnx_files() const;

  /// For the library's own use.
  [[nodiscard]] const ModelData& data() const { return *data_; }

 private:
  std::shared_ptr<const ModelData> data_;
};

}  // namespace cnn
#pragma GCC visibility pop
