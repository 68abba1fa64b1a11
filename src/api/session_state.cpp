#include "api/session_state.hpp"

#include <bit>

#include "api/image_dims.hpp"
#include "core/fail.hpp"
#include "engine/run/feeding.hpp"
#include "engine/run/job.hpp"
#include "engine/run/tensor_call.hpp"
#include "io/model/scores.hpp"

namespace cnn {
namespace {

Use with_purpose(Use use, Purpose purpose) {
  (purpose == Purpose::classify ? use.classifies : use.runs) = true;
  return use;
}

/// Kernels are chosen for a batch. A plan that is far too large for its calls is slow, and so is
/// one that cuts them into many parts.
bool suits_job(const SizedSession& sized, Purpose purpose, std::size_t images,
               const SessionOptions& options) {
  if (options.batch > 0 || (purpose == Purpose::classify && options.expected_images > 0))
    return true;
  const auto batch = static_cast<std::size_t>(sized.network().plan().batch());
  if (batch == sized.use.images && images > batch) return false;
  const bool was_a_guess = !sized.seen.classifies && !sized.seen.runs && sized.use.images == 0;
  return !was_a_guess || purpose != Purpose::run || batch <= 4 * images;
}

}  // namespace

Session::State::State(Model loaded, SessionOptions chosen)
    : model(std::move(loaded)),
      options(std::move(chosen)),
      context(select_device(options.device), options.profile || options.trace) {
  if (options.kept_sizes < 1) fail("a session keeps at least 1 size, not {}", options.kept_sizes);
  // A model that cannot classify may still run, and says why not when it is asked to.
  if (model.data().refusal && model.data().refusal->missing() == Missing::nothing)
    options.purpose = Purpose::run;
  if (model.has_open_sizes()) return;
  SizedSession& sized = sizes.emplace_front(context, model, options, first_use());
  if (options.purpose != Purpose::classify || options.expected_images == 0) return;
  // Pinning memory is slow, and no part of a job whose size is known.
  const Route route = sized.router.route(sized.latest);
  runner.reserve(Job::staged_call(route, sized.network().plan(), options.expected_images,
                                  options.expected_pixels.value_or(PixelType::float32)));
}

Use Session::State::first_use() const {
  const bool starts_small = options.purpose == Purpose::run && options.expected_images == 0;
  return with_purpose({.images = starts_small ? 1 : options.expected_images}, options.purpose);
}

SizedSession& Session::State::sized_for(const Request& request) {
  const bool is_open = model.has_open_sizes();
  const auto known = std::ranges::find_if(sizes, [&](const SizedSession& sized) {
    return !is_open ||
           std::ranges::equal(sized.model.data().graph.inputs, request.dims, {}, &GraphInput::dims);
  });
  const auto [purpose, dims, images] = std::tie(request.purpose, request.dims, request.images);
  if (known != sizes.end() && known->serves(purpose) &&
      suits_job(*known, purpose, images, options)) {
    sizes.splice(sizes.begin(), sizes, known);
    return *known;
  }

  Model sized = known != sizes.end() ? known->model : model;
  if (known == sizes.end() && is_open) sized = Model(with_dims(model.data(), dims));
  if (purpose == Purpose::classify) sized.data().require_logits();
  // A plan is no larger than its jobs, and is remade only when they have doubled.
  const Use seen = known != sizes.end() ? known->seen : Use{};
  Use use = with_purpose(seen, purpose);
  use.images = images <= options.expected_images ? options.expected_images
                                                 : std::bit_ceil(std::max(images, seen.images));
  if (use.classifies && !is_open && options.expected_images == 0) use.images = 0;

  // The old plan goes first, so that the weights are never held twice.
  const std::scoped_lock alone(calls);
  if (known != sizes.end()) {
    sizes.erase(known);
  } else if (std::ssize(sizes) == options.kept_sizes) {
    sizes.pop_back();
    context.forget_programs();
  }
  SizedSession& made = sizes.emplace_front(context, std::move(sized), options, use);
  made.seen = seen;
  return made;
}

Session::State::Turn Session::State::take_turn(
    const Request& request, const std::function<Signature(SizedSession&)>& signature) {
  const std::scoped_lock lock(mutex);
  SizedSession& sized = sized_for(request);
  sized.seen = with_purpose(sized.seen, request.purpose);
  sized.seen.images = std::max(sized.seen.images, request.images);
  Signature wanted = signature(sized);
  if (!sized.router.is_ready_for(wanted)) {
    const std::scoped_lock alone(calls);
    sized.router.prepare_for(wanted);
  }
  sized.latest = std::move(wanted);
  return {std::shared_lock(calls), &sized, sized.router.route(sized.latest)};
}

Session::State::Turn Session::State::turn_to_classify(const ImageSource& images) {
  Request request{Purpose::classify, {}, images.size()};
  if (model.has_open_sizes()) {
    if (images.size() == 0) fail("there are no images to take the model's open sizes from");
    request.dims = dims_for_images(model.data(), images.shape());
  }
  return take_turn(request, [&](const SizedSession& sized) {
    sized.model.data().require_logits();
    require_shape_of(images, sized.model.data());
    return sized.signature_for(images.pixel_type(), layout_of(images));
  });
}

void Session::State::run(const Turn& turn, Call call) {
  call.work = &turn.route;
  if (!context.profiling()) return runner.run(call);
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
}

Session::State::Turn Session::State::turn_to_run(const NamedTensors& inputs,
                                                 const RunOptions& wishes,
                                                 std::optional<TensorCall>& call) {
  const Feeding feeding = match_inputs(model.data().graph, inputs);
  return take_turn({Purpose::run, feeding.dims, feeding.images}, [&](const SizedSession& sized) {
    require_batch_of(sized.model.data().graph, feeding.images);
    return call.emplace(sized.network(), sized.model.data(), inputs, feeding.images, wishes)
        .signature();
  });
}

NamedTensors Session::State::run(const NamedTensors& inputs, const RunOptions& wishes) {
  return with_device_errors([&] {
    std::optional<TensorCall> tensors;
    const Turn turn = turn_to_run(inputs, wishes, tensors);
    Call& call = tensors.value().call();
    call.on_part = [this, images = call.images](const FinishedPart& part) {
      if (options.progress)
        options.progress("Running", part.batch.first + part.batch.images, images);
    };
    run(turn, std::move(call));
    return tensors.value().finish();
  });
}

}  // namespace cnn
