#include "io/model/model_file.hpp"

#include <algorithm>
#include <cmath>

#include "core/file_error.hpp"
#include "graph/fuse.hpp"
#include "io/file/foreign_files.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "io/model/config_files.hpp"
#include "io/model/description.hpp"
#include "io/model/metadata.hpp"
#include "io/model/raw_weights.hpp"
#include "io/model/safetensors.hpp"
#include "io/model/scores.hpp"
#include "io/onnx/import.hpp"

namespace cnn {
namespace {

ModelData read_description(const std::filesystem::path& path) {
  const InputFile file(path);
  refuse_foreign_model(file);
  const std::string text = read_unicode(file, limits::json_bytes);
  return within(path.string(), [&] { return parse_description(text); });
}

/// An ONNX graph does not say how pictures are fitted, but its metadata may put blue first.
ModelData with_own_preparation(ModelData model) {
  model.preparation = {
      .fit = Fit::unstated,
      .bgr = puts_blue_first(model.metadata) && model.normalisation.mean.size() == 3};
  if (!model.normalisation.assumed)
    model.sources.normalisation =
        is_real(model.graph.inputs.front().type) ? metadata_source : "the model's input of bytes";
  return model;
}

void credit_description(ModelData& model, const std::string& name) {
  model.classifier.wishes.source = name;
  if (model.preparation.fit != Fit::unstated) model.sources.fit = name;
  if (!model.normalisation.assumed) model.sources.normalisation = name;
}

bool same_convolution(const Layer& one, const Layer& other) {
  const auto* left = std::get_if<Convolution>(&one.operation);
  const auto* right = std::get_if<Convolution>(&other.operation);
  return left != nullptr && right != nullptr && left->window == right->window &&
         left->groups == right->groups && left->pooled == right->pooled && left->prologue.empty() &&
         left->epilogue.empty() && one.shape == other.shape && one.inputs == other.inputs &&
         one.clamp == other.clamp;
}

bool same_normalisation(const Normalisation& one, const Normalisation& other) {
  const auto near = [](float left, float right) { return std::abs(left - right) < 0.05; };
  return std::ranges::equal(one.mean, other.mean, near) &&
         std::ranges::equal(one.deviation, other.deviation, near);
}

/// Empty if raw weights of `model` would be read back as the same network.
std::string difference_between(const ModelData& model, const ModelData& usual) {
  if (model.image_shape() != usual.image_shape()) return "in its input";
  if (model.classifier.obstacle) return "in its output";
  const std::vector<Layer> layers = fuse(logits_graph(model)).graph.layers;
  const std::vector<Layer> usual_layers = fuse(usual.graph).graph.layers;
  const auto first = std::ranges::mismatch(layers, usual_layers, same_convolution).in1;
  if (first != layers.end()) return "at layer " + first->name;
  if (layers.size() != usual_layers.size()) return "in its number of layers";
  if (model.classifier.head != usual.classifier.head) return "in its head";
  if (model.preparation.bgr || model.preparation.fit == Fit::crop ||
      model.preparation.fit == Fit::letterbox)
    return "in how it takes pictures";
  if (same_normalisation(model.normalisation, usual.normalisation)) return "";
  return fmt::format(
      "in its normalisation, which must be given as a mean of {:.6f} and a deviation of {:.6f}",
      usual.normalisation.mean.front() / 255, usual.normalisation.deviation.front() / 255);
}

}  // namespace

ModelData read_model(const std::filesystem::path& weights, const std::filesystem::path& description,
                     const std::filesystem::path& usual_description) {
  for (const auto& path : {weights, description}) {
    if (extension_of(path) != ".onnx") continue;
    if (!description.empty())
      fail("{}: an ONNX model holds its own layers and weights, so give it alone", path.string());
    ModelData model = with_own_preparation(read_onnx(path));
    adopt_config_files(model, path);
    return model;
  }
  std::optional<ModelData> network;

  if (!description.empty()) network = read_description(description);

  const InputFile file(weights);
  ModelData model;
  if (is_safetensors(file)) {
    model = read_safetensors(file, std::move(network));
  } else {
    model = network ? std::move(*network) : read_description(usual_description);
    read_raw_weights(file, model.graph);
  }
  const std::string files = description.empty()
                                ? file.name()
                                : fmt::format("{} with {}", description.string(), file.name());
  credit_description(model, description.empty() ? "the model's description" : description.string());
  within(files, [&] {
    choose_scores(model);  // What its last layers do may depend on their weights.
    model.check();
  });
  return model;
}

ModelData parse_model(std::string onnx_bytes) {
  return with_own_preparation(parse_onnx(std::move(onnx_bytes)));
}

void check_readable(const std::filesystem::path& path, const ModelData& model,
                    const std::filesystem::path& usual_description) {
  if (model.graph_for == nullptr || extension_of(path) == ".safetensors") return;
  const std::string difference = difference_between(model, read_description(usual_description));
  if (difference.empty()) return;
  fail(
      "{}: raw weights are read as the course's VGG-16, which has a ReLU after every layer, the "
      "last too. This model differs {}; write a .safetensors file",
      path.string(), difference);
}

void write_model(const std::filesystem::path& path, const ModelData& model, WeightType type) {
  OutputFile file(path);
  if (extension_of(path) == ".safetensors") {
    write_safetensors(file, model, type);
  } else if (type == WeightType::float32) {
    write_raw_weights(file, stored_graph(model));
  } else {
    fail("{}: raw weights are float32; int8 needs a .safetensors file", path.string());
  }
  file.commit();
}

}  // namespace cnn
