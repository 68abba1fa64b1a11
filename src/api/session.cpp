#include "cnn/session.hpp"

#include "api/images_in_memory.hpp"
#include "api/session_state.hpp"
#include "engine/run/tensor_runner.hpp"

namespace cnn {

Session::Session(const Model& model, const SessionOptions& options)
    : state_(with_device_errors([&] { return std::make_unique<State>(model, options); })) {}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

NamedTensors Session::run(const NamedTensors& inputs) {
  return with_device_errors([&] { return run_tensors(state_->tensors(), inputs); });
}

Results Session::classify(const ImageSource& images) {
  return with_device_errors([&] {
    Pipeline& pipeline = state_->images().pipeline;
    Job job(images, state_->model.data(), state_->options.progress, state_->options.trace);
    pipeline.run(job);
    return job.finish();
  });
}

Results Session::classify(std::span<const std::uint8_t> pixels) {
  return classify(ImagesInMemory(pixels, state_->model.input_shape()));
}

Results Session::classify(std::span<const float> pixels) {
  return classify(ImagesInMemory(pixels, state_->model.input_shape()));
}

std::vector<double> Session::time_resident(const ImageSource& images, int batches, int samples) {
  return with_device_errors(
      [&] { return state_->images().pipeline.time_resident(images, batches, samples); });
}

const DeviceInfo& Session::device() const { return state_->context.capabilities().info; }

Precision Session::precision() const { return state_->options.precision; }

int Session::batch() const { return state_->network().plan().batch(); }

std::string Session::path() const { return state_->network().blueprint().path(); }

std::size_t Session::device_bytes() const {
  const auto bytes_of = [](const Network& network) {
    return network.blueprint().memory.working_bytes() + network.blueprint().memory.constant_bytes;
  };
  const std::optional<ImageClassifier>& images = state_->for_images;
  return (images ? bytes_of(images->network) + images->pipeline.device_bytes() : 0) +
         (state_->for_tensors ? bytes_of(*state_->for_tensors) : 0);
}

std::vector<StepInfo> Session::steps() const {
  std::vector<StepInfo> steps;
  for (PlannedStep& step : state_->steps()) {
    if (state_->options.purpose == Purpose::classify) {
      step.info.seconds = state_->images().pipeline.stage_seconds()[steps.size()];
    }
    steps.push_back(std::move(step.info));
  }
  return steps;
}

PlanInfo describe_plan(const Model& model, const SessionOptions& options) {
  const Session session(model, options);
  const MemoryPlan& memory = session.state_->network().blueprint().memory;
  return {session.device(),       session.precision(),
          session.batch(),        session.path(),
          memory.constant_bytes,  session.device_bytes() - memory.constant_bytes,
          session.state_->steps()};
}

}  // namespace cnn
