#include "bindings.hpp"
#include "cnn/bundled.hpp"
#include "cnn/error.hpp"
#include "cnn/model.hpp"

namespace cnn::python {
namespace {

/// What is not given stays as the model has it.
Model with_picture_options(const Model& model, bool stretch, std::optional<int> resize,
                           std::optional<std::uint8_t> letterbox,
                           const std::optional<std::string>& interpolation,
                           std::optional<bool> bgr) {
  Preparation preparation = model.preparation();
  if (stretch) preparation.stretch();
  if (resize) preparation.crop_from(*resize);
  if (letterbox) preparation.letterbox(*letterbox);
  if (interpolation) preparation.interpolation = parse_interpolation(*interpolation);
  preparation.bgr = bgr.value_or(preparation.bgr);
  return model.with_preparation(preparation);
}

const char* keywords_for(Missing missing) {
  switch (missing) {
    case Missing::calibration:
      return "; give images with Session(calibration=)";
    case Missing::input_size:
      return "; give one with Model(input_size=)";
    case Missing::scores:
      return "; name one with Model(scores=), or take them all with Session.run()";
    case Missing::normalisation:
      return R"(; say how with Model(preprocess=) as "imagenet", "unit", "bytes" or a config.json, or with mean= and std=)";
    case Missing::fit:
      return "; say how with Model(stretch=True), resize= or letterbox=";
    case Missing::floats:
      return R"(; say what they hold with Model(floats=) as "prepared", "unit" (0..1) or "bytes" (0..255))";
    case Missing::class_names:
      return "; name the model's classes, in its own order, with Model(classes=)";
    case Missing::labels:
      return "; give all the labels with labels=, or go without an accuracy with labels=False";
    case Missing::label_trust:
      return "; if the labels are right as they are, say so with trust_labels=True";
    default:
      return "";
  }
}

/// Passes an InputError on to the earlier translators, with the keywords that settle it.
void add_advice(const std::exception_ptr& thrown, void* /*unused*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    throw InputError(error.what() + std::string(keywords_for(error.missing())));
  }
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::register_exception_translator(add_advice);
  nb::class_<TensorInfo>(module, "TensorInfo")
      .def_ro("name", &TensorInfo::name)
      .def_ro("shape", &TensorInfo::shape)
      .def_ro("batch_axis", &TensorInfo::batch_axis)
      .def_prop_ro("type", [](const TensorInfo& info) { return to_string(info.type); });
  nb::class_<Model>(module, "Model")
      .def_static("load", &Model::load, WithoutGil())
      .def("with_normalisation",
           [](const Model& model, const std::vector<double>& mean,
              const std::vector<double>& deviation) {
             return model.with_normalisation(mean, deviation);
           })
      .def("with_preprocessing_from", &Model::with_preprocessing_from, WithoutGil())
      .def("with_picture_options", with_picture_options, nb::arg("stretch"),
           nb::arg("resize").none(), nb::arg("letterbox").none(), nb::arg("interpolation").none(),
           nb::arg("bgr").none())
      .def("with_floats",
           [](const Model& model, std::string_view name) {
             return model.with_floats(parse_floats(name));
           })
      .def("with_class_names_from", &Model::with_class_names_from)
      .def("with_class_names", &Model::with_class_names)
      .def("with_layers", &Model::with_layers, WithoutGil())
      .def("with_scores", &Model::with_scores)
      .def("with_head",
           [](const Model& model, const std::string& name) {
             if (name != "softmax" && name != "sigmoid")
               throw InputError("expected the head softmax or sigmoid, found " + name);
             return model.with_head(name == "sigmoid" ? Head::sigmoid : Head::softmax);
           })
      .def("with_input_size", &Model::with_input_size, WithoutGil())
      .def_prop_ro(
          "head",
          [](const Model& model) { return model.head() == Head::sigmoid ? "sigmoid" : "softmax"; })
      .def_prop_ro("inputs", &Model::inputs)
      .def_prop_ro("outputs", &Model::outputs)
      .def_prop_ro("metadata", &Model::metadata)
      .def_prop_ro("normalisation_is_assumed", &Model::normalisation_is_assumed)
      .def_prop_ro("mean", &Model::mean)
      .def_prop_ro("deviation", &Model::deviation)
      .def_prop_ro("sources",
                   [](const Model& model) {
                     const auto& [fit, normalisation, class_names] = model.sources();
                     return std::map<std::string, std::string>{{"fit", fit},
                                                               {"normalisation", normalisation},
                                                               {"class_names", class_names}};
                   })
      .def_prop_ro("calibration", &Model::calibration)
      .def_prop_ro("class_names", &Model::class_names)
      .def_prop_ro("input_shape", [](const Model& model) {
        const Shape shape = model.input_shape();
        return nb::make_tuple(shape.channels, shape.height, shape.width);
      });
  module.def("bundled_weights", bundled::weights);
  module.def("bundled_sample", bundled::sample);
}

}  // namespace cnn::python
