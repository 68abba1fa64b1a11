#include "api/model_keeper.hpp"

#include <algorithm>
#include <cmath>

#include "io/model/scores.hpp"

namespace cnn {
namespace {

Use with_purpose(Use use, Purpose purpose) {
  (purpose == Purpose::classify ? use.classifies : use.runs) = true;
  return use;
}

}  // namespace

ModelKeeper::ModelKeeper(const Model& model, const SessionOptions& options, Device device)
    : model_(&model), options_(&options), device_(std::move(device)) {}

void ModelKeeper::load(const LoadedModel::Aim& aim) {
  reloader_.request_stop();
  loaded_.reset();  // So that the weights are not held twice.
  loaded_ = std::make_shared<LoadedModel>(device_, *model_, *options_, aim);
  seconds_per_value_ = std::numeric_limits<double>::infinity();
}

std::shared_ptr<LoadedModel> ModelKeeper::latest() {
  const std::scoped_lock lock(mutex_);
  if (loaded_) return loaded_;
  model_->data().require_sizes();
  const bool starts_small =
      options_->purpose != Purpose::classify && options_->expected_images == 0;
  load({*model_,
        with_purpose({.images = starts_small ? 1 : options_->expected_images}, options_->purpose)});
  return loaded_;
}

std::shared_ptr<LoadedModel> ModelKeeper::if_loaded() {
  const std::scoped_lock lock(mutex_);
  return loaded_;
}

void ModelKeeper::unload_unless_called() {
  const std::scoped_lock lock(mutex_);
  if (!called_.classifies && !called_.runs) loaded_.reset();
}

bool ModelKeeper::repays_loading(const Request& request) const {
  const Workload& home = loaded_->home();
  const double values = Workload{request.dims, request.images}.values();
  return !model_->has_open_sizes() && loaded_->could_grow() && request.images >= 4 * home.images &&
         std::isfinite(seconds_per_value_) &&
         seconds_per_value_ * values > std::max(4 * loaded_->set_up_seconds(), 5.0);
}

bool ModelKeeper::must_load_for(const Request& request) const {
  if (!loaded_ || !loaded_->serves(request.purpose)) return true;
  const bool classifies = request.purpose == Purpose::classify;
  if (options_->batch > 0 || model_->has_open_sizes() ||
      (classifies && options_->expected_images > 0))
    return false;
  if (classifies ? called_.classifies : called_.runs) return repays_loading(request);
  const std::size_t batch = loaded_->home().images;
  if (loaded_->could_grow() && request.images > batch) return true;
  const bool was_a_guess = !called_.classifies && loaded_->aim().use.images == 0;
  return was_a_guess && !classifies && batch > 4 * request.images;
}

LoadedModel::Aim ModelKeeper::aim_at(const Workload& workload, Use use) const {
  const bool is_open = model_->has_open_sizes();
  use.images = is_open ? workload.images : std::max(workload.images, options_->expected_images);
  if (use.classifies && !is_open && options_->expected_images == 0) use.images = 0;
  return {is_open ? Model(with_dims(model_->data(), workload.dims)) : *model_, use};
}

std::shared_ptr<LoadedModel> ModelKeeper::for_call(const Request& request) {
  const std::scoped_lock lock(mutex_);
  const Use use = with_purpose(called_, request.purpose);
  if (must_load_for(request)) {
    Workload workload = request.workload();
    if (request.images <= options_->expected_images && !model_->has_open_sizes())
      workload.images = 1;
    const LoadedModel::Aim aim = aim_at(workload, use);
    if (request.purpose == Purpose::classify) aim.sized.data().require_logits();
    load(aim);
  }
  called_ = use;
  return loaded_;
}

bool ModelKeeper::is_worth_following(const Demand::Verdict& verdict) const {
  constexpr int long_wait = 10;
  const auto& [usual, similar_spells, steady_spells] = verdict;
  const Workload& home = loaded_->home();
  const double growth = model_->has_open_sizes()
                            ? usual.values() / home.values()
                            : static_cast<double>(usual.images) / static_cast<double>(home.images);
  const bool is_far = growth >= 4 || growth <= 0.25;
  if (device_.capabilities.is_cpu()) {
    // An open model's first kernels are for a usual size, and not for its first.
    const bool may_differ = is_far || (model_->has_open_sizes() && !loaded_->aim().is_steady);
    return may_differ && steady_spells == 3 * patience_ && loaded_->would_differ_for(usual);
  }
  if (!model_->has_open_sizes()) {
    const bool has_shrunk = is_far && usual.images >= options_->expected_images &&
                            similar_spells >= long_wait * patience_;
    return ((growth >= 2 && similar_spells >= patience_) || has_shrunk) &&
           loaded_->would_differ_for(usual);
  }
  if (steady_spells >= long_wait * patience_) return !loaded_->has_constants_for(usual);
  return loaded_->aim().is_steady && growth >= 4 && similar_spells == patience_ &&
         loaded_->would_differ_for(usual);
}

void ModelKeeper::note(const Request& request, double seconds) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || !loaded_ || request.images == 0) return;
  seconds_per_value_ =
      std::min(seconds_per_value_, seconds / Workload{request.dims, request.images}.values());
  const bool is_settled = !model_->has_open_sizes() && (options_->batch > 0 || called_.classifies);
  // Times of steps are of one plan, and a user's own kernel is what is to be run.
  if (is_settled || is_reloading_ || options_->profile || !options_->kernel_file.empty()) return;
  // A GPU leaves the host's cores free to build. A CPU must first have run as long as that takes.
  const double spell_seconds =
      device_.capabilities.is_cpu() ? std::max(loaded_->set_up_seconds(), 2.0) : 0.1;
  const auto verdict = demand_.note(request.workload(), seconds, spell_seconds);
  if (verdict && is_worth_following(*verdict)) load_in_background(verdict->usual);
}

void ModelKeeper::load_in_background(const Workload& workload) {
  constexpr int most_patience = 64;
  patience_ = std::min(2 * patience_, most_patience);
  is_reloading_ = true;
  reloader_ = std::jthread([this, workload, use = loaded_->aim().use,
                            edges = loaded_->edges_in_use()](const std::stop_token& stop) {
    std::shared_ptr<LoadedModel> spare;
    try {
      LoadedModel::Aim aim = aim_at(workload, use);
      aim.is_steady = true;
      aim.edges = edges;
      spare = std::make_shared<LoadedModel>(device_, *model_, *options_, std::move(aim), stop);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the present one serves on.
    }
    std::unique_lock lock(mutex_);
    if (spare && !stop.stop_requested()) {
      std::swap(spare, loaded_);
      seconds_per_value_ = std::numeric_limits<double>::infinity();
    }
    lock.unlock();
    // Freeing takes time too, which should be no call's.
    if (spare) spare->wait_for_calls();
    spare.reset();
    lock.lock();
    demand_ = {};
    is_reloading_ = false;
  });
}

}  // namespace cnn
