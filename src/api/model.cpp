#include "cnn/model.hpp"

#include "cnn/bundled.hpp"
#include "core/fail.hpp"
#include "graph/model_data.hpp"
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

std::vector<TensorInfo> describe_all(const auto& ports) {
  std::vector<TensorInfo> infos;
  infos.reserve(ports.size());
  for (const auto& port : ports) infos.push_back({port.name, port.dims});
  return infos;
}

}  // namespace

Model::Model(ModelData data) : data_(std::make_shared<const ModelData>(std::move(data))) {
  data_->check();
}

Model Model::load(const std::filesystem::path& weights, const std::filesystem::path& description) {
  return Model(read_model(weights, description, bundled::description()));
}

Model Model::bundled() { return load(bundled::weights()); }

void Model::save(const std::filesystem::path& path, WeightType type) const {
  check_readable(path, *data_, bundled::description());
  write_model(path, *data_, type);
}

Model Model::with_normalisation(std::span<const double> mean,
                                std::span<const double> deviation) const {
  ModelData changed = *data_;
  set_on_byte_scale(changed.normalisation.mean, mean, "mean");
  set_on_byte_scale(changed.normalisation.deviation, deviation, "deviation");
  changed.normalisation.assumed &= mean.empty() && deviation.empty();
  if (changed.normalisation.mean != data_->normalisation.mean ||
      changed.normalisation.deviation != data_->normalisation.deviation) {
    for (ValueId value = 0; value <= changed.graph.last(); ++value)
      changed.graph.calibrated(value).reset();
  }
  return Model(std::move(changed));
}

Model Model::with_class_names_from(const std::filesystem::path& path) const {
  ModelData changed = *data_;
  changed.class_names = read_class_names(path, changed.class_names.size());
  return Model(std::move(changed));
}

std::vector<TensorInfo> Model::inputs() const { return describe_all(data_->graph.inputs); }

std::vector<TensorInfo> Model::outputs() const { return describe_all(data_->graph.outputs); }

Shape Model::input_shape() const { return data_->image_shape(); }

const std::vector<std::string>& Model::class_names() const { return data_->class_names; }

bool Model::normalisation_is_assumed() const { return data_->normalisation.assumed; }

std::vector<std::filesystem::path> Model::onnx_files() const {
  return {data_->onnx_files.begin(), data_->onnx_files.end()};
}

}  // namespace cnn
