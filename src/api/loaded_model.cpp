#include "api/loaded_model.hpp"

#include <bit>
#include <numeric>

#include "api/plan_options.hpp"
#include "api/size_samples.hpp"
#include "core/stopwatch.hpp"
#include "engine/run/job.hpp"
#include "graph/limits.hpp"
#include "io/model/scores.hpp"

namespace cnn {
namespace {

// A plan takes a few milliseconds to make again. It holds only small tables, unless the model makes
// large constants for each size.
constexpr std::size_t most_plans = 16;
constexpr std::size_t most_plan_bytes = 64 << 20;
constexpr std::size_t most_idle_turns = 256;

std::vector<Dims> dims_of(const Model& sized) {
  std::vector<Dims> dims;
  for (const GraphInput& input : sized.data().graph.inputs) dims.push_back(input.dims);
  return dims;
}

bool has_dims(const SizedSession& sized, const std::vector<Dims>& dims) {
  return std::ranges::equal(sized.model.data().graph.inputs, dims, {}, &GraphInput::dims);
}

}  // namespace

Workload Request::workload() const {
  return {dims, std::bit_ceil(std::min<std::size_t>(images, limits::batch))};
}

LoadedModel::LoadedModel(const Device& device, Model model, SessionOptions options, Aim aim,
                         const std::stop_token& stop)
    : model_(std::move(model)),
      options_(std::move(options)),
      aim_(std::move(aim)),
      plan_options_(plan_options(options_)),
      context_(device, options_.profile || options_.trace, stop) {
  const Stopwatch stopwatch;
  const bool in_background = stop.stop_possible();
  plan_options_.open = model_.has_open_sizes();
  Network::Loading loading{.progress = in_background ? Progress() : options_.progress,
                           .samples_lead = !aim_.is_steady,
                           .warms_up = in_background || !plan_options_.open};
  if (plan_options_.open) {
    for (const ModelData& sample :
         sample_sizes(model_.data(), dims_of(aim_.sized), aim_.use.images)) {
      if (!aim_.use.classifies || !sample.classifier.obstacle)
        loading.samples.push_back(graph_for(sample, aim_.use));
    }
  }
  const auto load = [&](const PlanOptions& how) {
    SizedSession& made = sizes_.emplace_front(program_, aim_.sized, aim_.use, how, loading);
    made.prepare_usual_calls(options_);
    made.router.prepare_for(aim_.edges);
  };
  load(plan_options_);
  if (plan_options_.open && aim_.is_steady && !is_cpu()) {
    PlanOptions with_constants = plan_options_;
    with_constants.open = false;
    loading.samples.clear();
    load(with_constants);
    sizes_.pop_back();
  }
  SizedSession& home = sizes_.front();
  home_ = {dims_of(aim_.sized), static_cast<std::size_t>(home.network().plan().batch())};
  if (options_.purpose == Purpose::classify && options_.expected_images > 0 &&
      aim_.use.classifies && !plan_options_.open) {
    // Pinning memory is slow, and no part of a job whose size is known.
    const Route route = home.router.route(home.latest);
    runner_.reserve(Job::staged_call(route, home.network().plan(), options_.expected_images,
                                     options_.expected_pixels.value_or(PixelType::float32)));
  }
  context_.leave_background();
  set_up_seconds_ = stopwatch.seconds();
}

bool LoadedModel::serves(Purpose purpose) const {
  if (purpose == Purpose::classify ? aim_.use.classifies : aim_.use.runs) return true;
  return gives_only_logits(aim_.sized.data());
}

std::size_t LoadedModel::images_for(const Request& request) const {
  if (options_.batch > 0) return aim_.use.images;
  const std::size_t images = request.workload().images;
  if (plan_options_.open) return images;
  // A GPU's kernels for a fixed size have their batch among their constants, and take any fewer.
  const bool stays_home =
      !is_cpu() || (request.purpose == Purpose::classify && aim_.use.classifies) ||
      request.images <= options_.expected_images || (images >= home_.images && !could_grow());
  return stays_home ? aim_.use.images : images;
}

LoadedModel::Sizes::iterator LoadedModel::find(const Workload& workload) {
  return std::ranges::find_if(sizes_, [&](const SizedSession& sized) {
    return (options_.batch > 0 || sized.use.images == workload.images) &&
           (!plan_options_.open || has_dims(sized, workload.dims));
  });
}

SizedSession& LoadedModel::sized_for(const Request& request) {
  ++turns_;
  const std::size_t images = images_for(request);
  if (const auto known = find({request.dims, images}); known != sizes_.end()) {
    sizes_.splice(sizes_.begin(), sizes_, known);
    known->last_turn = turns_;
    if (std::ranges::any_of(sizes_, [&](const SizedSession& sized) { return is_stale(sized); })) {
      const std::scoped_lock alone(calls_);
      trim();
    }
    return *known;
  }
  if (!plan_options_.open) return make(aim_.sized, images);
  const auto alike = std::ranges::find_if(
      sizes_, [&](const SizedSession& sized) { return has_dims(sized, request.dims); });
  return make(alike != sizes_.end() ? alike->model : Model(with_dims(model_.data(), request.dims)),
              images);
}

SizedSession& LoadedModel::make(Model sized, std::size_t images) {
  Use use = aim_.use;
  use.images = images;
  const std::scoped_lock alone(calls_);
  try {
    sizes_.emplace_front(program_, std::move(sized), use, plan_options_,
                         Network::Loading{.progress = options_.progress, .warms_up = false});
  } catch (const InputError&) {
    throw;
  } catch (...) {
    sizes_.clear();  // Their buffers may have gone to make room.
    throw;
  }
  SizedSession& made = sizes_.front();
  made.latest = made.usual_signature(options_);
  made.last_turn = turns_;
  trim();
  return made;
}

bool LoadedModel::is_stale(const SizedSession& sized) const {
  const bool is_home = !plan_options_.open && sized.use.images == aim_.use.images;
  return !is_home && turns_ - sized.last_turn > most_idle_turns;
}

void LoadedModel::trim() {
  const std::size_t room = context_.capabilities().info.memory_bytes / 2;
  std::vector<std::size_t> needed = sizes_.front().network().buffer_sizes();
  std::size_t plans = 1;
  std::size_t plan_bytes = 0;
  for (auto sized = std::next(sizes_.begin()); sized != sizes_.end();) {
    std::vector<std::size_t> with_it = covering(needed, sized->network().buffer_sizes());
    plan_bytes += sized->network().own_bytes();
    if (is_stale(*sized) || ++plans > most_plans || plan_bytes > most_plan_bytes ||
        std::reduce(with_it.begin(), with_it.end()) > room) {
      sized = sizes_.erase(sized);
    } else {
      needed = std::move(with_it);
      ++sized;
    }
  }
  program_->workspace.shrink_to(needed);
}

LoadedModel::Turn LoadedModel::take_turn(const Request& request,
                                         const std::function<Signature(SizedSession&)>& signature) {
  const std::scoped_lock lock(mutex_);
  SizedSession& sized = sized_for(request);
  Signature wanted = signature(sized);
  if (!sized.router.is_ready_for(wanted)) {
    const std::scoped_lock alone(calls_);
    sized.router.prepare_for(wanted);
  }
  for (const Holding& holding : wanted) {
    if (std::ranges::count(edges_, holding) == 0) edges_.push_back(holding);
  }
  sized.latest = std::move(wanted);
  return {shared_from_this(), std::shared_lock(calls_), &sized, sized.router.route(sized.latest)};
}

std::vector<StepInfo> LoadedModel::steps() {
  return with_latest([&](SizedSession& sized) {
    if (!sized.router.is_ready_for(sized.latest)) {
      const std::scoped_lock alone(calls_);
      sized.router.prepare_for(sized.latest);
    }
    return sized.steps();
  });
}

Model LoadedModel::model_for(const Request& request) {
  const std::scoped_lock lock(mutex_);
  return sized_for(request).model;
}

bool LoadedModel::would_differ_for(const Workload& workload) {
  if (!is_cpu() && !plan_options_.open) return workload.images < home_.images || could_grow();
  const std::scoped_lock lock(mutex_);
  const auto known = find(workload);
  if (known == sizes_.end()) return false;
  const Planner& planner = known->network().planner();
  const int batch = known->network().plan().batch();
  const std::vector<Member> present = planner.layers(batch, program_->repertoire.habits());
  double flops = 0;
  double differing = 0;
  for (std::size_t index = 0; const Member& best : planner.layers(batch)) {
    const double own = Step{best.task}.flops_per_image();
    flops += own;
    differing += best.choice != present[index++].choice ? own : 0;
  }
  return differing > flops / 10;
}

bool LoadedModel::has_constants_for(const Workload& workload) {
  const std::scoped_lock lock(mutex_);
  const auto known = find(workload);
  return known != sizes_.end() && !known->network().plan().open;
}

Signature LoadedModel::edges_in_use() {
  const std::scoped_lock lock(mutex_);
  return edges_;
}

std::size_t LoadedModel::weight_bytes() {
  const std::scoped_lock lock(mutex_);
  std::size_t bytes = program_->constants.bytes();
  for (const SizedSession& sized : sizes_) bytes += sized.network().own_bytes();
  return bytes;
}

std::size_t LoadedModel::working_bytes() {
  const std::scoped_lock lock(mutex_);
  return runner_.device_bytes() + program_->workspace.bytes();
}

}  // namespace cnn
