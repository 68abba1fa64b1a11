#include "cnn/session.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "api/session_state.hpp"
#include "cnn/metrics.hpp"
#include "cnn/plan.hpp"
#include "core/fail.hpp"
#include "engine/run/feeding.hpp"
#include "engine/run/job.hpp"

namespace cnn {
namespace {

template <class Pixel>
std::unique_ptr<ImageSource> whole_images(std::span<const Pixel> pixels, const Model& model) {
  model.data().require_images();
  const Shape shape = model.input_shape();
  const std::size_t images = pixels.size() / shape.size();
  if (pixels.size() % shape.size() != 0)
    fail("{} values are not a whole number of {} images", pixels.size(), to_string(shape));
  if (!std::in_range<int>(images)) fail("{} images are too many for one call", images);
  return images_in(HostTensor::view(
      {static_cast<int>(images), shape.channels, shape.height, shape.width}, pixels));
}

/// `steps` took `added` of the `images` so far. Times add up, and operations become the mean
/// image's.
void add_steps(std::vector<StepInfo>& total, const std::vector<StepInfo>& steps, std::size_t added,
               std::size_t images) {
  const double share = static_cast<double>(added) / static_cast<double>(images);
  for (StepInfo& step : total) step.flops_per_image *= 1 - share;
  std::size_t next = 0;  // Plans of different sizes may have different steps.
  for (StepInfo step : steps) {
    step.flops_per_image *= share;
    auto same = std::ranges::find(total.begin() + next, total.end(), step.name, &StepInfo::name);
    if (same == total.end()) {
      same = total.insert(total.begin() + next, std::move(step));
    } else {
      same->seconds += step.seconds;
      same->flops_per_image += step.flops_per_image;
    }
    next = same - total.begin() + 1;
  }
}

void place_results(const Results& part, std::span<const std::size_t> places, Results& all) {
  if (all.classes != 0 && all.classes != part.classes)
    fail("the model gives these images different numbers of classes");
  all.classes = part.classes;
  all.logits.resize(all.predictions.size() * all.classes);
  for (std::size_t image = 0; const std::size_t place : places) {
    all.predictions[place] = part.predictions[image];
    std::ranges::copy(part.logits_of(image++), &all.logits[place * all.classes]);
  }
  for (TimelineEvent event : part.timeline) {
    event.start += all.seconds;
    all.timeline.push_back(std::move(event));
  }
  all.seconds += part.seconds;
  for (const std::string& warning : part.warnings) {
    if (std::ranges::count(all.warnings, warning) == 0) all.warnings.push_back(warning);
  }
  std::ranges::transform(all.images_by_device, part.images_by_device, all.images_by_device.begin(),
                         std::plus());
}

}  // namespace

Session::Session(const Model& model, const SessionOptions& options)
    : state_(with_device_errors([&] { return std::make_unique<State>(model, options); })) {}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

NamedTensors Session::run(const NamedTensors& inputs, const RunOptions& options) {
  return state_->run(inputs, options);
}

std::future<NamedTensors> Session::submit(NamedTensors inputs, RunOptions options) {
  return state_->submit(std::move(inputs), std::move(options));
}

std::vector<TensorInfo> Session::outputs_for(const NamedTensors& inputs) {
  return with_device_errors([&] {
    const Feeding feeding = match_inputs(state_->model.data().graph, inputs);
    const Request request{Purpose::run, feeding.dims, feeding.images};
    const Model sized = state_->model.has_open_sizes()
                            ? state_->keeper.for_call(request)->model_for(request)
                            : state_->model;
    std::vector<TensorInfo> outputs;
    for (const GraphOutput& output : sized.data().graph.outputs)
      outputs.push_back(
          {output.name, shape_for(output, feeding.images), output.type, output.batch_axis});
    return outputs;
  });
}

HostTensor Session::empty(std::vector<int> shape, ValueType type) {
  const std::size_t bytes = HostTensor(shape, type, nullptr).size() * size_of(type);
  if (bytes == 0) return HostTensor::empty(std::move(shape), type);
  const auto lent = with_device_errors([&] { return state_->memory->lend(bytes); });
  if (!lent && !state_->keeper.device().capabilities.discrete)
    return HostTensor::empty(std::move(shape), type);
  if (!lent) {
    fail("a tensor of {} MiB does not fit: a device's pinned tensors may have {} MiB together",
         bytes >> 20, DeviceMemory::most_bytes >> 20);
  }
  return HostTensor::view(std::move(shape), type, lent.get(), {}, lent);
}

Results Session::classify(const ImageSource& images) {
  return classify_on({this, 1}, images, std::vector{1.0});
}

Results Session::classify(std::span<const std::uint8_t> pixels) {
  return classify(*whole_images(pixels, state_->model));
}

Results Session::classify(std::span<const float> pixels) {
  return classify(*whole_images(pixels, state_->model));
}

Results Session::classify_on(std::span<Session> sessions, const ImageSource& images,
                             const std::vector<double>& rates) {
  if (!images.groups().empty()) {
    Results all{.predictions = std::vector<Prediction>(images.size()),
                .images_by_device = std::vector<std::size_t>(sessions.size())};
    std::vector<std::vector<StepInfo>> totals(sessions.size());
    for (const auto& [group, places] : images.groups()) {
      const Results part = classify_on(sessions, *group, rates);
      place_results(part, places, all);
      for (std::size_t at = 0; at < sessions.size() && sessions[at].state_->options.profile; ++at) {
        if (const std::size_t added = part.images_by_device[at]; added > 0)
          add_steps(totals[at], sessions[at].steps(), added, all.images_by_device[at]);
      }
    }
    for (auto total = totals.begin(); Session & session : sessions) {
      const std::scoped_lock lock(session.state_->times_mutex);
      session.state_->steps_of_all_sizes = std::move(*total++);
    }
    return all;
  }
  std::vector<State::Turn> turns;
  for (Session& session : sessions)
    turns.push_back(with_device_errors([&] { return session.state_->turn_to_classify(images); }));
  const SessionOptions& options = sessions.front().state_->options;
  Job job(images, turns.front().sized->model.data(), options.progress, options.trace, rates);
  const auto work = [&](int worker) {
    const State::Turn& turn = turns[worker];
    try {
      with_device_errors([&] {
        sessions[worker].state_->run(turn, job.call_for(worker, turn.sized->network(), turn.route));
      });
    } catch (...) {
      job.abandon();
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (int worker = 1; worker < std::ssize(sessions); ++worker)
    others.push_back(std::async(std::launch::async, work, worker));
  work(0);
  for (std::future<void>& other : others) other.get();
  Results results = job.finish();
  turns.clear();
  for (Session& session : sessions)
    session.state_->keeper.note(session.state_->request_for(images), results.seconds);
  blank_unread(results, images);
  return results;
}

std::vector<double> Session::time_resident(const ImageSource& images, int batches, int samples) {
  return with_device_errors([&] {
    const State::Turn turn = state_->turn_to_classify(images);
    Job job(images, turn.sized->model.data(), {}, false);
    return turn.loaded->runner().time_resident(job.call_for(0, turn.sized->network(), turn.route),
                                               batches, samples);
  });
}

std::vector<double> Session::time_resident(const NamedTensors& inputs, int batches, int samples) {
  return with_device_errors([&] {
    std::optional<TensorCall> tensors;
    const State::Turn turn =
        state_->turn_to_run(inputs, {}, match_inputs(state_->model.data().graph, inputs), tensors);
    tensors.value().call().work = &turn.route;
    return turn.loaded->runner().time_resident(tensors.value().call(), batches, samples);
  });
}

Model Session::sized_model() const {
  return state_->with_latest([](const SizedSession& sized) { return sized.model; });
}

const DeviceInfo& Session::device() const { return state_->keeper.device().capabilities.info; }

Precision Session::precision() const { return state_->options.precision; }

int Session::batch() const {
  return state_->with_latest([](SizedSession& sized) { return sized.network().plan().batch(); });
}

std::string Session::path() const {
  return state_->with_latest(
      [](SizedSession& sized) { return sized.network().blueprint().path(); });
}

std::size_t Session::device_bytes() const {
  const std::shared_ptr<LoadedModel> loaded = state_->keeper.if_loaded();
  return loaded ? loaded->weight_bytes() + loaded->working_bytes() : 0;
}

std::vector<StepInfo> Session::steps() const {
  std::vector<StepInfo> steps =
      with_device_errors([&] { return state_->keeper.latest()->steps(); });
  const std::scoped_lock lock(state_->times_mutex);
  if (!state_->steps_of_all_sizes.empty()) return state_->steps_of_all_sizes;
  if (state_->step_seconds.size() != steps.size()) return steps;
  for (std::size_t step = 0; step < steps.size(); ++step)
    steps[step].seconds = state_->step_seconds[step];
  return steps;
}

PlanInfo describe_plan(const Model& model, const SessionOptions& options) {
  const Session session(model, options);
  const std::shared_ptr<LoadedModel> loaded = session.state_->keeper.latest();
  return {session.device(),       session.precision(),     session.batch(), session.path(),
          loaded->weight_bytes(), loaded->working_bytes(), session.steps()};
}

}  // namespace cnn
