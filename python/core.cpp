// The native half of the Python package. cnn_cifar/_core.pyi gives its types.

#include <nanobind/stl/set.h>

#include "bindings.hpp"
#include "cnn/detector.hpp"
#include "cnn/error.hpp"
#include "cnn/team.hpp"
#include "process.hpp"
#include "tensors.hpp"

namespace cnn::python {
namespace {

NamedTensors views_of(const nb::dict& arrays, bool to_write) {
  NamedTensors tensors;
  for (const auto [name, array] : arrays)
    tensors.emplace(nb::cast<std::string>(name), to_view(array, to_write));
  return tensors;
}

/// The outputs that were not written into the caller's own arrays.
nb::dict new_arrays(const NamedTensors& outputs, const RunOptions& options) {
  nb::dict named;
  for (const auto& [name, tensor] : outputs) {
    if (!options.out.contains(name)) named[name.c_str()] = to_python(tensor);
  }
  return named;
}

/// A submitted call. It holds the caller's arrays, so that no other thread needs the GIL to let go
/// of them.
struct PendingCall {
  NamedTensors inputs;
  RunOptions options;
  std::future<NamedTensors> outputs;
};

Purpose purpose_of(const Model& model) {
  if (model.is_classifier()) return Purpose::classify;
  return is_detector(model) ? Purpose::detect : Purpose::run;
}

/// Sessions that Python's threads may share.
struct SharedSession {
  SharedSession(const Model& model, const std::string& device, const std::string& precision,
                int batch, const std::string& algorithm)
      : source(model) {
    require_opencl();
    team = std::make_unique<Team>(model, SessionOptions{.device = device,
                                                        .precision = parse_precision(precision),
                                                        .batch = batch,
                                                        .algorithm = algorithm,
                                                        .progress = interrupt_check(),
                                                        .purpose = purpose_of(model)});
  }

  ~SharedSession() {
    if (!owns_opencl()) std::ignore = team.release();
    // It waits for threads that may be looking for signals.
    const nb::gil_scoped_release released;
    team.reset();
  }

  /// Also returns the model at the images' size, which has its class names and its head.
  std::pair<Results, Model> classify(const ImageSource& images) const {
    require_opencl();
    Results results = team->classify(images);
    const Model latest = first().sized_model();
    return {std::move(results),
            latest.input_shape() == images.shape() ? latest : source.sized_for(images.shape())};
  }

  nb::dict run(const nb::dict& inputs, const nb::dict& out, std::set<std::string> keep,
               std::set<std::string> only) const {
    require_opencl();
    const NamedTensors given = views_of(inputs, false);
    const RunOptions options{views_of(out, true), std::move(keep), std::move(only)};
    NamedTensors outputs;
    {
      const GilReleasedInTurns released;
      outputs = team->run(given, options);
    }
    return new_arrays(outputs, options);
  }

  [[nodiscard]] PendingCall submit(const nb::dict& inputs, const nb::dict& out,
                                   std::set<std::string> keep, std::set<std::string> only) const {
    require_opencl();
    PendingCall call{views_of(inputs, false),
                     {views_of(out, true), std::move(keep), std::move(only)}};
    call.outputs = first().submit(call.inputs, call.options);
    return call;
  }

  [[nodiscard]] Detections detect_files(const std::vector<fs::path>& files,
                                        const DetectOptions& options) const {
    require_opencl();
    return first().detect(files, options);
  }

  [[nodiscard]] Detections detect_arrays(const nb::list& arrays,
                                         const DetectOptions& options) const {
    require_opencl();
    std::vector<HostTensor> pictures;
    for (const nb::handle array : arrays) pictures.push_back(to_view(array));
    const nb::gil_scoped_release released;
    return first().detect(pictures, options);
  }

  nb::object empty(const std::vector<int>& shape, std::string_view type) const {
    require_opencl();
    return to_python(first().empty(shape, type_named(type)));
  }

  [[nodiscard]] Session& first() const { return team->sessions().front(); }

  Model source;
  std::unique_ptr<Team> team;
};

nb::dict collect(PendingCall& call) {
  if (!call.outputs.valid()) throw InputError("the call has been collected already");
  if (call.outputs.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    const nb::gil_scoped_release released;
    call.outputs.wait();
  }
  PendingCall ended = std::move(call);
  return new_arrays(ended.outputs.get(), ended.options);
}

/// A view that keeps its Results alive.
template <class Value>
auto column_of(Results& results, Value Prediction::*member) {
  constexpr auto stride = static_cast<std::int64_t>(sizeof(Prediction) / sizeof(Value));
  Value* first = results.predictions.empty() ? nullptr : &(results.predictions.front().*member);
  return nb::ndarray<nb::numpy, Value>(first, {results.predictions.size()}, {}, {stride});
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
  module.def("require_opencl", require_opencl);
  module.def(
      "require_a_device",
      [] {
        require_opencl();
        find_device();
      },
      WithoutGil());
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
  nb::class_<PendingCall>(module, "PendingCall").def("collect", collect);
  using Text = const std::string&;
  nb::class_<SharedSession>(module, "Session")
      .def(nb::init<const Model&, Text, Text, int, Text>(), WithoutGil())
      .def("classify", &SharedSession::classify, WithoutGil())
      .def("run", &SharedSession::run)
      .def("submit", &SharedSession::submit)
      .def("detect_files", &SharedSession::detect_files, WithoutGil())
      .def("detect_arrays", &SharedSession::detect_arrays)
      .def(
          "output_names",
          [](SharedSession& shared) {
            std::vector<std::string> names;
            for (const TensorInfo& output : shared.first().sized_model().outputs())
              names.push_back(output.name);
            return names;
          },
          WithoutGil())
      .def(
          "time_images",
          [](SharedSession& shared, const ImageSource& images, int batches, int samples) {
            require_opencl();
            return shared.first().time_resident(images, batches, samples);
          },
          WithoutGil())
      .def("time_tensors",
           [](SharedSession& shared, const nb::dict& inputs, int batches, int samples) {
             require_opencl();
             const NamedTensors given = views_of(inputs, false);
             const nb::gil_scoped_release released;
             return shared.first().time_resident(given, batches, samples);
           })
      .def("empty", &SharedSession::empty)
      .def_prop_ro("devices",
                   [](const SharedSession& shared) {
                     std::vector<DeviceInfo> devices;
                     for (const Session& session : shared.team->sessions())
                       devices.push_back(session.device());
                     return devices;
                   })
      .def(
          "batch", [](SharedSession& shared) { return shared.first().batch(); }, WithoutGil())
      .def(
          "path", [](SharedSession& shared) { return shared.first().path(); }, WithoutGil());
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
  bind_tensors(module);
  bind_model(module);
  bind_images(module);
  bind_devices(module);
  bind_calibration(module);
  bind_detections(module);
  bind_session(module);
}
