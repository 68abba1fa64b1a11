#include "cnn/model.hpp"

#include "cnn/bundled.hpp"
#include "core/fail.hpp"
#include "graph/check.hpp"
#include "graph/graph.hpp"
#include "io/labels/class_names.hpp"
#include "io/model/model_file.hpp"

namespace cnn {
namespace {

void set_on_byte_scale(std::vector<float>& channels, std::span<const double> values,
                       const char* what) {
  if (values.empty()) return;
  if (values.size() != 1 && values.size() != channels.size()) {
    fail("expected one {} or {}, found {}", what, channels.size(), values.size());
  }
  for (std::size_t channel = 0; channel < channels.size(); ++channel) {
    channels[channel] = static_cast<float>(255 * values[channel % values.size()]);
  }
}

}  // namespace

Model::Model(Graph graph) : graph_(std::make_shared<const Graph>(std::move(graph))) {
  check_complete(*graph_);
}

Model Model::load(const std::filesystem::path& weights, const std::filesystem::path& description) {
  return Model(read_model(weights, description, bundled::description()));
}

Model Model::bundled() { return load(bundled::weights()); }

void Model::save(const std::filesystem::path& path, WeightType type) const {
  check_readable(path, *graph_, bundled::description());
  write_model(path, *graph_, type);
}

Model Model::with_normalisation(std::span<const double> mean,
                                std::span<const double> deviation) const {
  Graph changed = *graph_;
  set_on_byte_scale(changed.normalisation.mean, mean, "mean");
  set_on_byte_scale(changed.normalisation.deviation, deviation, "deviation");
  changed.normalisation.assumed &= mean.empty() && deviation.empty();
  if (changed.normalisation.mean != graph_->normalisation.mean ||
      changed.normalisation.deviation != graph_->normalisation.deviation) {
    changed.calibrated_input.reset();
    for (Layer& layer : changed.layers) layer.calibrated.reset();
  }
  return Model(std::move(changed));
}

Model Model::with_class_names_from(const std::filesystem::path& path) const {
  Graph changed = *graph_;
  changed.class_names = read_class_names(path, changed.class_names.size());
  return Model(std::move(changed));
}

Shape Model::input_shape() const { return graph_->input; }

const std::vector<std::string>& Model::class_names() const { return graph_->class_names; }

bool Model::normalisation_is_assumed() const { return graph_->normalisation.assumed; }

std::vector<std::filesystem::path> Model::onnx_files() const {
  return {graph_->onnx_files.begin(), graph_->onnx_files.end()};
}

}  // namespace cnn
