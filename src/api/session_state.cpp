#include "api/session_state.hpp"

#include <numeric>

#include "api/image_dims.hpp"
#include "core/fail.hpp"
#include "core/stopwatch.hpp"
#include "engine/run/job.hpp"
#include "engine/run/joined_call.hpp"

namespace cnn {
namespace {

/// A large call fills the device by itself, and one with tensors on the device would have to copy
/// them.
bool may_join(const NamedTensors& inputs, const RunOptions& wishes, const Feeding& feeding) {
  constexpr std::size_t most_images = 32;
  constexpr double most_values = 1 << 20;
  return feeding.images > 0 && feeding.images <= most_images && wishes.keep.empty() &&
         Workload{feeding.dims, feeding.images}.values() <= most_values &&
         std::ranges::none_of(inputs,
                              [](const auto& named) { return named.second.is_on_device(); });
}

/// What `work` returns, or what it throws.
Joiner::Outcome outcome_of(const auto& work) {
  try {
    return with_device_errors(work);
  } catch (...) {
    return std::current_exception();
  }
}

SessionOptions for_model(SessionOptions options, const ModelData& model) {
  // A model that cannot classify may still run, and says why not when it is asked to.
  if (options.purpose == Purpose::classify && model.classifier.obstacle &&
      model.classifier.obstacle->missing() == Missing::nothing)
    options.purpose = Purpose::run;
  return options;
}

}  // namespace

Session::State::State(Model loaded, SessionOptions chosen)
    : model(std::move(loaded)),
      options(for_model(std::move(chosen), model.data())),
      keeper(model, options, select_device(options.device)),
      memory(DeviceMemory::of(keeper.device().handle, keeper.device().capabilities.discrete)),
      joiner([this](std::span<const Joiner::Waiting> calls,
                    double share) { return serve(calls, share); },
             patience_for(keeper.device().capabilities)) {
  if (!model.has_open_sizes() && options.purpose != Purpose::detect) keeper.latest();
}

Request Session::State::request_for(const ImageSource& images) const {
  Request request{Purpose::classify, {model.data().graph.inputs.front().dims}, images.size()};
  if (model.has_open_sizes()) {
    if (images.size() == 0) fail("there are no images to take the model's open sizes from");
    request.dims = dims_for_images(model.data(), images.shape());
  }
  return request;
}

Session::State::Turn Session::State::turn_to_classify(const ImageSource& images) {
  const Request request = request_for(images);
  return keeper.for_call(request)->take_turn(request, [&](const SizedSession& sized) {
    sized.model.data().require_logits();
    require_shape_of(images, sized.model.data());
    return sized.signature_for(images.pixel_type(), layout_of(images));
  });
}

void Session::State::run(const Turn& turn, Call call) {
  call.work = &turn.route;
  Runner& runner = turn.loaded->runner();
  if (!turn.sized->network().context().profiling()) return runner.run(call);
  std::vector<double> seconds(turn.route.stages().size());
  call.on_part = [&, on_part = std::move(call.on_part)](const FinishedPart& part) {
    for (std::size_t stage = 0; stage < seconds.size(); ++stage) {
      for (const cl::Event& launch : part.launches[stage]) seconds[stage] += seconds_of(launch);
    }
    if (on_part) on_part(part);
  };
  runner.run(call);
  const std::scoped_lock lock(times_mutex);
  step_seconds = std::move(seconds);
  steps_of_all_sizes.clear();
}

Session::State::Turn Session::State::turn_to_run(const NamedTensors& inputs,
                                                 const RunOptions& wishes, const Feeding& feeding,
                                                 std::optional<TensorCall>& call) {
  const Request request{Purpose::run, feeding.dims, feeding.images};
  return keeper.for_call(request)->take_turn(request, [&](const SizedSession& sized) {
    require_batch_of(sized.model.data().graph, feeding.images);
    return call.emplace(sized.network(), sized.model.data(), inputs, feeding.images, wishes)
        .signature();
  });
}

NamedTensors Session::State::run_alone(const NamedTensors& inputs, const RunOptions& wishes,
                                       const Feeding& feeding) {
  NamedTensors outputs;
  double seconds = 0;
  {
    std::optional<TensorCall> tensors;
    const Turn turn = turn_to_run(inputs, wishes, feeding, tensors);
    const Stopwatch stopwatch;
    Call& call = tensors.value().call();
    call.on_part = [this, images = call.images](const FinishedPart& part) {
      if (options.progress)
        options.progress("Running", part.batch.first + part.batch.images, images);
    };
    run(turn, std::move(call));
    outputs = tensors.value().finish();
    seconds = stopwatch.seconds();
  }
  keeper.note({Purpose::run, feeding.dims, feeding.images}, seconds);
  return outputs;
}

void Session::State::run_together(std::span<const Joiner::Waiting> calls, double share,
                                  std::vector<std::size_t>& open,
                                  std::vector<Joiner::Outcome>& outcomes) {
  Request request{Purpose::run, calls.front().feeding.dims, 0};
  for (const std::size_t index : open) request.images += calls[index].feeding.images;
  std::map<std::size_t, TensorCall> members;
  const auto gather_members = [&](const SizedSession& sized) {
    for (const std::size_t index : open) {
      const auto& [inputs, wishes, feeding, joins] = calls[index];
      try {
        require_batch_of(sized.model.data().graph, feeding.images);
        TensorCall call(sized.network(), sized.model.data(), inputs, feeding.images, wishes);
        if (members.empty() || call.signature() == members.begin()->second.signature())
          members.emplace(index, std::move(call));
      } catch (const InputError&) {
        if (members.empty()) throw;  // Any other meets its error when it comes first.
      }
    }
    return members.begin()->second.signature();
  };
  double seconds = 0;
  {
    const Turn turn = keeper.for_call(request)->take_turn(request, gather_members);
    const Stopwatch stopwatch;
    std::vector<const Call*> each;
    each.reserve(members.size());
    for (auto& [index, member] : members) each.push_back(&member.call());
    // A value that does not fit shows only as it runs, and only alone whose it is.
    const Joiner::Outcome whole = outcome_of([&] {
      run(turn, joined(each));
      return NamedTensors();
    });
    for (auto& [index, member] : members) {
      outcomes[index] = outcome_of([&, &call = member] {
        if (std::holds_alternative<std::exception_ptr>(whole)) run(turn, call.call());
        return call.finish();
      });
    }
    seconds = stopwatch.seconds();
  }
  std::erase_if(open, [&](std::size_t index) { return members.contains(index); });
  // Kernels should have room for the whole crowd.
  request.images = static_cast<std::size_t>(static_cast<double>(request.images) / share);
  keeper.note(request, seconds);
}

std::vector<Joiner::Outcome> Session::State::serve(std::span<const Joiner::Waiting> calls,
                                                   double share) {
  std::vector<Joiner::Outcome> outcomes(calls.size());
  std::vector<std::size_t> open(calls.size());
  std::iota(open.begin(), open.end(), 0);
  while (!open.empty()) {
    try {
      if (open.size() > 1) {
        run_together(calls, share, open, outcomes);
        continue;
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): alone, the first gets its own error or none.
    }
    const Joiner::Waiting& call = calls[open.front()];
    outcomes[open.front()] =
        outcome_of([&] { return run_alone(call.inputs, call.options, call.feeding); });
    open.erase(open.begin());
  }
  return outcomes;
}

NamedTensors Session::State::run(const NamedTensors& inputs, const RunOptions& wishes) {
  const Feeding feeding = match_inputs(model.data().graph, inputs);
  const auto alone = [&] {
    return with_device_errors([&] { return run_alone(inputs, wishes, feeding); });
  };
  if (!may_join(inputs, wishes, feeding)) return alone();
  if (std::optional<NamedTensors> outputs = joiner.try_alone(alone)) return *std::move(outputs);
  return joiner.add_and_wait({inputs, wishes, feeding, true});
}

std::future<NamedTensors> Session::State::submit(NamedTensors inputs, RunOptions wishes) {
  try {
    Feeding feeding = match_inputs(model.data().graph, inputs);
    const bool joins = may_join(inputs, wishes, feeding);
    return joiner.add({std::move(inputs), std::move(wishes), std::move(feeding), joins});
  } catch (const InputError&) {
    std::promise<NamedTensors> refused;
    refused.set_exception(std::current_exception());
    return refused.get_future();
  }
}

}  // namespace cnn
