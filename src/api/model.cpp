#include "cnn/model.hpp"

#include "api/image_dims.hpp"
#include "cnn/bundled.hpp"
#include "engine/run/tensor_runner.hpp"
#include "graph/model_data.hpp"
#include "graph/own_scales.hpp"
#include "io/file/file_error.hpp"
#include "io/file/input_file.hpp"
#include "io/file/limits.hpp"
#include "io/labels/class_names.hpp"
#include "io/model/inner_outputs.hpp"
#include "io/model/model_file.hpp"
#include "io/model/preprocess_config.hpp"
#include "io/model/scores.hpp"
#include "io/onnx/import.hpp"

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

void drop_calibration(ModelData& model) {
  model.calibration.reset();
  for (ValueId value = 0; value <= model.graph.last(); ++value)
    model.graph.calibrated(value).reset();
  adopt_own_scales(model.graph);
}

Model granting(ModelData model, const ClassifierWishes& wishes) {
  model.wishes = wishes;
  choose_scores(model);
  return Model(std::move(model));
}

}  // namespace

Model::Model(ModelData data) : data_(std::make_shared<const ModelData>(std::move(data))) {
  data_->check();
}

Model Model::load(const std::filesystem::path& weights, const std::filesystem::path& description) {
  return Model(read_model(weights, description, bundled::description()));
}

Model Model::from_onnx(std::string bytes) { return Model(parse_onnx(std::move(bytes))); }

Model Model::bundled() { return load(bundled::weights()); }

void Model::save(const std::filesystem::path& path, WeightType type) const {
  data_->require_logits();
  if (!is_classifier() && data_->graph.outputs.size() > 1) {
    fail("{}: the format holds one output, and the model has {}", path.string(),
         data_->graph.outputs.size());
  }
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
    drop_calibration(changed);
  }
  return Model(std::move(changed));
}

Model Model::with_preparation(const Preparation& preparation) const {
  if (preparation == data_->preparation) return *this;
  ModelData changed = *data_;
  changed.preparation = preparation;
  if (preparation.bgr != data_->preparation.bgr) drop_calibration(changed);
  return Model(std::move(changed));
}

Model Model::with_preprocessing_from(const std::filesystem::path& path) const {
  const std::string text = InputFile(path).contents(limits::json_bytes);
  return within(path.string(), [&] {
    const auto [preparation, size, mean, deviation] = parse_preprocess_config(text, input_shape());
    const Model sized = size ? with_input_size(size->height, size->width) : *this;
    return sized.with_normalisation(mean, deviation).with_preparation(preparation);
  });
}

Model Model::with_class_names_from(const std::filesystem::path& path) const {
  std::vector<std::string> names = read_class_names(path);
  return within(path.string(), [&] { return with_class_names(std::move(names)); });
}

Model Model::with_class_names(std::vector<std::string> names) const {
  if (names.empty()) fail("expected class names, found none");
  return granting(*data_, {data_->wishes.output, data_->wishes.head, std::move(names)});
}

Model Model::with_scores(std::string output) const {
  return granting(*data_, {std::move(output), data_->wishes.head, data_->wishes.class_names});
}

Model Model::with_head(Head head) const {
  return granting(*data_, {data_->wishes.output, head, data_->wishes.class_names});
}

Model Model::with_layers(const std::vector<std::string>& names) const {
  return Model(with_inner_outputs(*data_, names));
}

bool Model::has_open_sizes() const { return data_->is_open(); }

Model Model::with_input_size(int height, int width) const {
  if (height < 1 || width < 1) fail("an input cannot be {} by {}", height, width);
  const Shape own = input_shape();
  if (!has_open_sizes() && own.height == height && own.width == width) return *this;
  const Shape image{own.channels == 0 ? 3 : 0, height, width};
  if (!has_open_sizes() || !dims_holding(data_->graph.inputs.front(), image)) {
    fail("the model takes {} images{}, not a height of {} and a width of {}", to_string(own),
         has_open_sizes() ? ", where 0 is any size" : "", height, width);
  }
  std::vector<Dims> dims;
  for (const GraphInput& input : data_->graph.inputs) {
    dims.push_back(
        dims_holding(input, dims.empty() ? image : Shape{0, height, width}).value_or(input.dims));
  }
  return Model(with_dims(*data_, dims));
}

Model Model::sized_for(const Shape& image) const {
  return has_open_sizes() ? Model(with_dims(*data_, dims_for_images(*data_, image))) : *this;
}

Model Model::sized_for(const NamedTensors& inputs) const {
  const auto [images, dims] = match_inputs(data_->graph, inputs);
  Model sized = has_open_sizes() ? Model(with_dims(*data_, dims)) : *this;
  require_batch_of(sized.data().graph, images);
  return sized;
}

std::vector<TensorInfo> Model::inputs() const {
  std::vector<TensorInfo> infos;
  for (const GraphInput& input : data_->graph.inputs)
    infos.push_back({input.name, input.dims, input.type, input.batched ? 0 : -1});
  return infos;
}

std::vector<TensorInfo> Model::outputs() const {
  std::vector<TensorInfo> infos;
  for (const GraphOutput& output : data_->graph.outputs)
    infos.push_back({output.name, output.dims, output.type, output.batch_axis});
  return infos;
}

bool Model::is_classifier() const {
  return !has_open_sizes() && data_->graph.inputs.size() == 1 && !data_->refusal &&
         data_->doubt.empty();
}

Head Model::head() const { return data_->head_of_logits(); }

const std::map<std::string, std::string>& Model::metadata() const { return data_->metadata; }

Shape Model::input_shape() const { return data_->image_shape(); }

const std::vector<std::string>& Model::class_names() const { return data_->class_names; }

const Preparation& Model::preparation() const { return data_->preparation; }

const std::optional<CalibrationReport>& Model::calibration() const { return data_->calibration; }

bool Model::normalisation_is_assumed() const { return data_->normalisation.assumed; }

std::vector<std::filesystem::path> Model::onnx_files() const {
  return {data_->onnx_files.begin(), data_->onnx_files.end()};
}

}  // namespace cnn
