// The native half of the Python package. cnn_cifar/_core.pyi gives its types.

#include <mutex>

#include "bindings.hpp"
#include "cnn/error.hpp"
#include "cnn/team.hpp"
#include "process.hpp"
#include "tensors.hpp"

namespace cnn::python {
namespace {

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
  bind_calibration(module);
  bind_session(module);
}
