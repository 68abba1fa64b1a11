#include "cnn/session.hpp"

#include "api/images_in_memory.hpp"
#include "api/session_state.hpp"

namespace cnn {

Session::Session(const Model& model, const SessionOptions& options)
    : state_(with_device_errors([&] { return std::make_unique<State>(model.graph(), options); })) {}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Results Session::classify(const ImageSource& images) {
  Job job(images, state_->network.fused().graph, state_->options);
  with_device_errors([&] { state_->pipeline.run(job); });
  return job.finish();
}

Results Session::classify(std::span<const std::uint8_t> pixels) {
  return classify(ImagesInMemory(pixels, state_->network.fused().graph.input));
}

Results Session::classify(std::span<const float> pixels) {
  return classify(ImagesInMemory(pixels, state_->network.fused().graph.input));
}

std::vector<double> Session::time_resident(const ImageSource& images, int batches, int samples) {
  return with_device_errors(
      [&] { return state_->pipeline.time_resident(images, batches, samples); });
}

const DeviceInfo& Session::device() const { return state_->network.plan().device.info; }

Precision Session::precision() const { return state_->options.precision; }

int Session::batch() const { return state_->network.plan().batch(); }

std::string Session::path() const {
  const Blueprint& blueprint = state_->network.blueprint();
  std::string path(to_string(blueprint.instructions()));
  for (const std::string& failure : blueprint.failed_trials) path += " (" + failure + ")";
  return path;
}

std::size_t Session::device_bytes() const {
  const MemoryPlan& memory = state_->network.blueprint().memory;
  return memory.working_bytes() + memory.constant_bytes + state_->pipeline.device_bytes();
}

std::vector<StepInfo> Session::steps() const {
  std::vector<StepInfo> steps = state_->network.describe_stages();
  for (std::size_t index = 0; index < steps.size(); ++index) {
    steps[index].seconds = state_->pipeline.stage_seconds()[index];
  }
  return steps;
}

}  // namespace cnn
