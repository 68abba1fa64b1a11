#include "cnn/model.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "api/image_dims.hpp"
#include "cnn/bundled.hpp"
#include "core/file_error.hpp"
#include "engine/run/feeding.hpp"
#include "graph/in_model_order.hpp"
#include "graph/model_data.hpp"
#include "graph/own_scales.hpp"
#include "io/labels/class_names.hpp"
#include "io/model/config_files.hpp"
#include "io/model/inner_outputs.hpp"
#include "io/model/metadata.hpp"
#include "io/model/model_file.hpp"
#include "io/model/open_sizes.hpp"
#include "io/model/scores.hpp"

namespace cnn {
namespace {

constexpr const char* options_source = "the options";

void drop_calibration(ModelData& model) {
  model.calibration.reset();
  for (ValueId value = 0; value <= model.graph.last(); ++value)
    model.graph.calibrated(value).reset();
  adopt_own_scales(model.graph);
}

void normalise(ModelData& model, std::span<const double> mean, std::span<const double> deviation,
               const std::string& source) {
  const Normalisation before = model.normalisation;
  set_normalisation(model.normalisation, mean, deviation);
  const auto keeps_bytes = [](float shift, float scale) {
    return shift == 0 && std::abs(scale - 1) < 1e-3;
  };
  if (const GraphInput& input = model.graph.inputs.front();
      !is_real(input.type) &&
      !std::ranges::equal(model.normalisation.mean, model.normalisation.deviation, keeps_bytes)) {
    fail("the model takes {} and scales the bytes itself, so give it no normalisation",
         to_string(input.type));
  }
  if (model.normalisation.mean != before.mean || model.normalisation.deviation != before.deviation)
    drop_calibration(model);
  if (!mean.empty() || !deviation.empty()) model.sources.normalisation = source;
}

void prepare(ModelData& model, const Preparation& preparation, const std::string& source) {
  if (preparation.bgr != model.preparation.bgr) drop_calibration(model);
  model.preparation = preparation;
  model.preparation_for = nullptr;
  model.sources.fit = source;
}

Model preprocessed(ModelData model, PreprocessConfig config, const std::string& source) {
  config.preparation.bgr |= puts_blue_first(model.metadata);
  // A model that takes bytes does its own scaling.
  if (is_real(model.graph.inputs.front().type))
    normalise(model, config.mean, config.deviation, source);
  prepare(model, config.preparation, source);
  return Model(std::move(model));
}

std::vector<double> on_unit_scale(std::span<const float> terms) {
  std::vector<double> scaled;
  scaled.reserve(terms.size());
  for (const float term : terms) scaled.push_back(term / 255.0);
  return scaled;
}

/// No picture's mean lies outside 0..1, and no deviation is several times that range.
void refuse_byte_scale(std::span<const double> terms, double most, const char* what) {
  if (std::ranges::none_of(terms, [&](double term) { return std::isfinite(term) && term > most; }))
    return;
  const std::vector<float> bytes(terms.begin(), terms.end());
  fail(
      "the {} {} looks like one for 0..255. Give both the mean and the deviation on the 0..1 "
      "scale, each divided by 255: here {:.6g}",
      what, fmt::join(terms, ","), fmt::join(on_unit_scale(bytes), ","));
}

Model granting(ModelData model, const auto& wish) {
  wish(model.classifier.wishes);
  choose_scores(model);
  return Model(std::move(model));
}

Model named(const ModelData& model, std::vector<std::string> names, const std::string& source) {
  if (names.empty()) fail("expected class names, found none");
  return granting(model, [&](ClassifierWishes& wishes) {
    wishes.class_names = std::move(names);
    wishes.source = source;
  });
}

}  // namespace

Model::Model(ModelData data) : data_(std::make_shared<const ModelData>(std::move(data))) {
  data_->check();
}

Model Model::load(const std::filesystem::path& weights, const std::filesystem::path& description) {
  return Model(read_model(weights, description, bundled::description()));
}

Model Model::from_onnx(std::string bytes) { return Model(parse_model(std::move(bytes))); }

Model Model::bundled() { return load(bundled::weights()); }

void Model::save(const std::filesystem::path& path, WeightType type) const {
  data_->require_images();
  if (data_->classifier.obstacle && data_->classifier.obstacle->missing() == Missing::scores)
    data_->require_logits();
  if (!is_classifier() && data_->graph.outputs.size() > 1 &&
      data_->classifier.wishes.output.empty()) {
    fail("{}: the format holds one output, and the model has {}", path.string(),
         data_->graph.outputs.size());
  }
  check_readable(path, *data_, bundled::description());
  write_model(path, *data_, type);
}

Model Model::with_normalisation(std::span<const double> mean,
                                std::span<const double> deviation) const {
  refuse_byte_scale(mean, 1, "mean");
  refuse_byte_scale(deviation, 4, "deviation");
  ModelData changed = *data_;
  normalise(changed, mean, deviation, options_source);
  return Model(std::move(changed));
}

Model Model::with_floats(Floats floats) const {
  ModelData changed = *data_;
  changed.normalisation.floats = floats;
  return Model(std::move(changed));
}

Model Model::with_preparation(const Preparation& preparation) const {
  if (preparation == data_->preparation) return *this;
  const std::string& before = data_->sources.fit;
  const bool refines = !before.empty() && !before.ends_with(options_source) &&
                       preparation.fit == data_->preparation.fit &&
                       preparation.resize == data_->preparation.resize;
  ModelData changed = *data_;
  prepare(changed, preparation, refines ? before + " and " + options_source : options_source);
  return Model(std::move(changed));
}

Model Model::with_preprocessing_from(const std::filesystem::path& path) const {
  const std::string name = path.string();
  if (name == "unit" || name == "bytes") {
    ModelData changed = *data_;
    normalise(changed, std::array{0.0}, std::array{name == "unit" ? 1 : 1.0 / 255}, options_source);
    return Model(std::move(changed));
  }
  ModelData changed = *data_;
  PreprocessConfig config =
      name == "imagenet" ? imagenet_recipe(input_shape()) : read_config_file(path, changed);
  if (name == "imagenet" && preparation().bgr) {
    config.preparation.bgr = true;
    std::ranges::reverse(config.mean);
    std::ranges::reverse(config.deviation);
  }
  return within(name, [&] {
    if (const std::optional<Extent> size = config.size()) {
      changed.preparation_for = nullptr;
      changed.preparation = {.bgr = preparation().bgr};
      changed = Model(std::move(changed)).with_input_size(size->height, size->width).data();
    }
    return preprocessed(std::move(changed), config,
                        name == "imagenet" ? "the ImageNet recipe" : name);
  });
}

Model Model::with_class_names_from(const std::filesystem::path& path) const {
  std::vector<std::string> names = read_class_names(path);
  return within(path.string(), [&] { return named(*data_, std::move(names), path.string()); });
}

Model Model::with_class_names(std::vector<std::string> names) const {
  return named(*data_, std::move(names), options_source);
}

Model Model::with_scores(std::string output) const {
  return granting(*data_, [&](ClassifierWishes& wishes) { wishes.output = std::move(output); });
}

Model Model::with_head(Head head) const {
  return granting(*data_, [&](ClassifierWishes& wishes) { wishes.head = head; });
}

Model Model::with_layers(const std::vector<std::string>& names) const {
  return Model(with_inner_outputs(*data_, names));
}

bool Model::has_open_sizes() const { return data_->is_open(); }

Model Model::with_input_size(int height, int width) const {
  const Shape own = input_shape();
  if (!has_open_sizes() && own.height == height && own.width == width) return *this;
  return Model(with_dims(*data_, dims_for_size(*data_, {height, width})));
}

Extent Model::padded_size(int height, int width) const {
  const Shape own = input_shape();
  const Extent least{std::max(height, own.height), std::max(width, own.width)};
  if (!has_open_sizes() && least == Extent{own.height, own.width}) return least;
  const Dims dims = padded_dims(*data_, dims_for_size(*data_, least)).front();
  const auto last = dims.end() - (data_->graph.inputs.front().channels_last ? 2 : 1);
  return {last[-1], last[0]};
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
    infos.push_back(
        {output.name, output.known_dims(), output.type, output.batch_axis, output.batch_run});
  return infos;
}

bool Model::is_classifier() const {
  return !has_open_sizes() && data_->graph.inputs.size() == 1 && !data_->classifier.obstacle;
}

Head Model::head() const { return head_of_logits(*data_); }

const std::map<std::string, std::string>& Model::metadata() const { return data_->metadata; }

Shape Model::input_shape() const { return data_->image_shape(); }

const std::vector<std::string>& Model::class_names() const { return data_->classifier.class_names; }

const Preparation& Model::preparation() const { return data_->preparation; }

const std::optional<CalibrationReport>& Model::calibration() const { return data_->calibration; }

std::vector<double> Model::mean() const { return on_unit_scale(data_->normalisation.mean); }

std::vector<double> Model::deviation() const {
  return on_unit_scale(data_->normalisation.deviation);
}

std::optional<Floats> Model::floats() const { return data_->normalisation.floats; }

const Sources& Model::sources() const { return data_->sources; }

void Model::check_images(const ImageSource& images) const {
  std::ignore = InModelOrder(images, *data_);
}

bool Model::normalisation_is_assumed() const { return data_->normalisation.assumed; }

std::vector<std::filesystem::path> Model::onnx_files() const {
  return {data_->onnx_files.begin(), data_->onnx_files.end()};
}

}  // namespace cnn
