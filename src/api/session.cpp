#include "cnn/session.hpp"

#include "api/images_in_memory.hpp"
#include "api/session_state.hpp"
#include "cnn/metrics.hpp"
#include "engine/run/tensor_runner.hpp"

namespace cnn {

Session::Session(const Model& model, const SessionOptions& options)
    : state_(with_device_errors([&] { return std::make_unique<State>(model, options); })) {}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

NamedTensors Session::run(const NamedTensors& inputs) {
  return with_device_errors([&] {
    const auto [images, dims] = match_inputs(state_->model.data().graph, inputs);
    SizedSession& sized = state_->sized_for(dims, images, Purpose::run);
    require_batch_of(sized.model.data().graph, images);
    return run_tensors(sized.tensors(), inputs, sized.run_seconds);
  });
}

Results Session::classify(const ImageSource& images) {
  return with_device_errors([&] {
    SizedSession& sized = state_->sized_for(images);
    Pipeline& pipeline = sized.images().pipeline;
    Job job(images, sized.model.data(), state_->options.progress, state_->options.trace);
    pipeline.run(job);
    Results results = job.finish();
    blank_unread(results, images);
    return results;
  });
}

Results Session::classify(std::span<const std::uint8_t> pixels) {
  state_->model.data().require_images();
  return classify(ImagesInMemory(pixels, state_->model.input_shape()));
}

Results Session::classify(std::span<const float> pixels) {
  state_->model.data().require_images();
  return classify(ImagesInMemory(pixels, state_->model.input_shape()));
}

std::vector<double> Session::time_resident(const ImageSource& images, int batches, int samples) {
  return with_device_errors([&] {
    return state_->sized_for(images).images().pipeline.time_resident(images, batches, samples);
  });
}

std::vector<double> Session::time_resident(const NamedTensors& inputs, int batches, int samples) {
  return with_device_errors([&] {
    const auto [images, dims] = match_inputs(state_->model.data().graph, inputs);
    return time_tensors(state_->sized_for(dims, images, Purpose::run).tensors(), inputs, batches,
                        samples);
  });
}

Model Session::sized_model() const { return state_->latest().model; }

const DeviceInfo& Session::device() const { return state_->context.capabilities().info; }

Precision Session::precision() const { return state_->options.precision; }

int Session::batch() const { return state_->latest().network().plan().batch(); }

std::string Session::path() const { return state_->latest().network().blueprint().path(); }

std::size_t Session::device_bytes() const {
  std::size_t bytes = 0;
  for (const SizedSession& sized : state_->sizes) bytes += sized.device_bytes();
  return bytes;
}

std::vector<StepInfo> Session::steps() const {
  SizedSession& sized = state_->latest();
  std::vector<StepInfo> steps;
  for (PlannedStep& step : sized.steps()) {
    if (sized.options.purpose == Purpose::classify) {
      step.info.seconds = sized.images().pipeline.stage_seconds()[steps.size()];
    } else if (!sized.run_seconds.empty()) {
      step.info.seconds = sized.run_seconds[steps.size()];
    }
    steps.push_back(std::move(step.info));
  }
  return steps;
}

std::vector<std::size_t> Session::step_bytes() const {
  std::vector<std::size_t> bytes;
  for (const PlannedStep& step : state_->latest().steps()) bytes.push_back(step.bytes);
  return bytes;
}

PlanInfo describe_plan(const Model& model, const SessionOptions& options) {
  const Session session(model, options);
  SizedSession& sized = session.state_->latest();
  const MemoryPlan& memory = sized.network().blueprint().memory;
  return {session.device(), session.precision(),   session.batch(),
          session.path(),   memory.constant_bytes, session.device_bytes() - memory.constant_bytes,
          sized.steps()};
}

}  // namespace cnn
