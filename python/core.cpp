// The native half of the Python package. cnn_cifar/_core.pyi gives its types.

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <chrono>
#include <mutex>

#include "array_images.hpp"
#include "cnn/bundled.hpp"
#include "cnn/calibrate.hpp"
#include "cnn/dataset.hpp"
#include "cnn/error.hpp"
#include "cnn/team.hpp"
#include "tensors.hpp"

namespace cnn::python {
namespace {

namespace fs = std::filesystem;
namespace nb = nanobind;

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// A driver's threads and device handles do not survive fork(), and using them would hang.
bool owns_opencl() {
  static const pid_t first_user = ::getpid();
  return first_user == ::getpid();
}

void require_opencl() {
  if (owns_opencl()) return;
  throw DeviceError(
      "OpenCL was in use before this process was forked, and cannot be used in it. Start workers "
      "with multiprocessing.get_context(\"spawn\"), or before the first Session or devices()");
}

/// Lets Ctrl-C stop a long job. It looks seldom, since it has to wait for the GIL.
Progress interrupt_check() {
  using Clock = std::chrono::steady_clock;
  return [checked = Clock::now()](auto... /*report*/) mutable {
    if (Clock::now() - checked < std::chrono::milliseconds(200)) return;
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    checked = Clock::now();
  };
}

/// Sessions that Python's threads may share: they take turns.
struct SharedSession {
  SharedSession(const Model& model, const std::string& device, const std::string& precision,
                int batch, const std::string& algorithm) {
    require_opencl();
    team = std::make_unique<Team>(
        model, SessionOptions{.device = device,
                              .precision = parse_precision(precision),
                              .batch = batch,
                              .algorithm = algorithm,
                              .progress = interrupt_check(),
                              .purpose = model.is_classifier() ? Purpose::classify : Purpose::run});
  }

  ~SharedSession() {
    if (!owns_opencl()) std::ignore = team.release();
  }

  /// Also returns the model at the images' size, which has its class names and its head.
  std::pair<Results, Model> classify(const ImageSource& images) {
    require_opencl();
    const std::scoped_lock lock(mutex);
    return {team->classify(images), first().sized_model()};
  }

  nb::list run(const TypedArrays& arrays) {
    require_opencl();
    NamedTensors outputs;
    std::vector<TensorInfo> order;
    {
      const nb::gil_scoped_release released;
      const NamedTensors inputs = to_tensors(arrays);
      const std::scoped_lock lock(mutex);
      outputs = team->run(inputs);
      order = first().sized_model().outputs();
    }
    nb::list named;
    for (const TensorInfo& info : order) {
      named.append(nb::make_tuple(info.name, to_array(std::move(outputs.at(info.name))),
                                  to_string(info.type)));
    }
    return named;
  }

  /// Takes its turn, since another thread's call may replace the plan.
  auto ask(auto question) {
    const nb::gil_scoped_release released;
    const std::scoped_lock lock(mutex);
    return (first().*question)();
  }

  const Session& first() const { return team->sessions().front(); }

  std::unique_ptr<Team> team;
  std::mutex mutex;
};

/// A view that keeps its Results alive.
template <class Value>
auto column_of(Results& results, Value Prediction::*member) {
  constexpr auto stride = static_cast<std::int64_t>(sizeof(Prediction) / sizeof(Value));
  Value* first = results.predictions.empty() ? nullptr : &(results.predictions.front().*member);
  return nb::ndarray<nb::numpy, Value>(first, {results.predictions.size()}, {}, {stride});
}

/// What is not given stays as the model has it.
Model with_picture_options(const Model& model, std::optional<int> resize,
                           std::optional<std::uint8_t> letterbox,
                           const std::optional<std::string>& interpolation,
                           std::optional<bool> bgr) {
  Preparation preparation = model.preparation();
  if (resize) preparation.crop_from(*resize);
  if (letterbox) preparation.letterbox(*letterbox);
  if (interpolation) preparation.interpolation = parse_interpolation(*interpolation);
  preparation.bgr = bgr.value_or(preparation.bgr);
  return model.with_preparation(preparation);
}

void bind_model(nb::module_& module) {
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
      .def("with_picture_options", with_picture_options, nb::arg("resize").none(),
           nb::arg("letterbox").none(), nb::arg("interpolation").none(), nb::arg("bgr").none())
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
      .def_prop_ro("class_names", &Model::class_names)
      .def_prop_ro("input_shape", [](const Model& model) {
        const Shape shape = model.input_shape();
        return nb::make_tuple(shape.channels, shape.height, shape.width);
      });
  module.def("bundled_weights", bundled::weights);
  module.def("bundled_sample", bundled::sample);
}

void bind_images(nb::module_& module) {
  nb::class_<ImageSource>(module, "ImageSource")
      .def_prop_ro("holds_bytes", [](const ImageSource& images) {
        return images.pixel_type() == PixelType::uint8;
      });
  nb::class_<ArrayImages, ImageSource>(module, "ArrayImages").def(nb::init<ImageArray>());
  nb::class_<Dataset>(module, "Dataset")
      .def_prop_ro("images", [](const Dataset& dataset) { return dataset.images.get(); })
      .def_ro("files", &Dataset::files)
      .def_ro("labels", &Dataset::labels)
      .def_ro("warnings", &Dataset::warnings);
  module.def(
      "open_dataset",
      [](const Model& model, const std::vector<fs::path>& images, const fs::path& labels,
         bool labelled) {
        const DatasetOptions options{.images = images, .labels = labels, .labelled = labelled};
        return open_dataset(options, sized_for_images(options, model));
      },
      WithoutGil());
  module.def("prepare", prepare_array);
}

void bind_devices(nb::module_& module) {
  nb::class_<DeviceInfo>(module, "DeviceInfo")
      .def_ro("index", &DeviceInfo::index)
      .def_ro("name", &DeviceInfo::name)
      .def_ro("platform", &DeviceInfo::platform)
      .def_ro("driver", &DeviceInfo::driver)
      .def_ro("compute_units", &DeviceInfo::compute_units)
      .def_ro("memory_bytes", &DeviceInfo::memory_bytes)
      .def_prop_ro("kind", [](const DeviceInfo& device) { return to_string(device.kind); })
      .def_prop_ro("precisions", [](const DeviceInfo& device) {
        nb::list names;
        for (const Precision precision : device.precisions) names.append(to_string(precision));
        return names;
      });
  module.def(
      "list_devices",
      [] {
        require_opencl();
        return list_devices();
      },
      WithoutGil());
}

void bind_session(nb::module_& module) {
  nb::class_<Results>(module, "Results")
      .def_ro("seconds", &Results::seconds)
      .def_ro("warnings", &Results::warnings)
      .def_prop_ro("classes", [](Results& all) { return column_of(all, &Prediction::label); })
      .def_prop_ro("confidences",
                   [](Results& all) { return column_of(all, &Prediction::confidence); })
      .def_prop_ro("logits", [](Results& all) {
        return nb::ndarray<nb::numpy, float>(all.logits.data(),
                                             {all.predictions.size(), all.classes});
      });
  module.def(
      "calibrate",
      [](const Model& model, const ImageSource& images, const std::string& device) {
        require_opencl();
        const std::string first = std::to_string(find_devices(device).front().index);
        return calibrate(model, images, {.device = first, .progress = interrupt_check()});
      },
      WithoutGil());
  using Text = const std::string&;
  nb::class_<SharedSession>(module, "Session")
      .def(nb::init<const Model&, Text, Text, int, Text>(), WithoutGil())
      .def("classify", &SharedSession::classify, WithoutGil())
      .def("run", &SharedSession::run)
      .def_prop_ro("devices",
                   [](const SharedSession& shared) {
                     std::vector<DeviceInfo> devices;
                     for (const Session& session : shared.team->sessions())
                       devices.push_back(session.device());
                     return devices;
                   })
      .def_prop_ro("batch", [](SharedSession& shared) { return shared.ask(&Session::batch); })
      .def_prop_ro("path", [](SharedSession& shared) { return shared.ask(&Session::path); });
}

void bind_errors(nb::module_& module) {
  const nb::exception<Error> error(module, "Error");
  const nb::exception<InputError> input_error(module, "InputError", error);
  const nb::exception<DeviceError> device_error(module, "DeviceError", error);
}

}  // namespace
}  // namespace cnn::python

NB_MODULE(_core, module) {
  using namespace cnn::python;
  // A daemon thread or a forked worker may rightly still hold objects at exit.
  nanobind::set_leak_warnings(false);
  bind_errors(module);
  bind_model(module);
  bind_images(module);
  bind_devices(module);
  bind_session(module);
}
