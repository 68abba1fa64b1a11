#include "cnn/convolution.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>

#include "api/convolution_planning.hpp"
#include "api/tuning_file.hpp"
#include "core/fail.hpp"
#include "core/host_tensor.hpp"
#include "core/stopwatch.hpp"
#include "engine/run/network.hpp"
#include "engine/run/runner.hpp"
#include "engine/tune/tuner.hpp"
#include "ops/layout/reorder.hpp"

namespace cnn::conv {
namespace {

Context open_context(const Options& options) {
  if (options.queue == nullptr) return Context(select_device(options.device));
  if (!options.device.empty()) fail("give a device or a queue, not both");
  const cl::CommandQueue queue(options.queue, /*retainObject=*/true);
  if ((queue.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    fail("the queue must run its commands in order");
  }
  return Context(queue);
}

template <class Spans>
auto checked_span(const Spans& spans, const Tensor& tensor) {
  return std::visit(
      [&](auto values) {
        if (sizeof values[0] != size_of(tensor.element))
          fail("a span is not of the problem's type");
        if (values.size() != tensor.size()) {
          fail("expected a span of {} values, found {}", tensor.size(), values.size());
        }
        if constexpr (std::is_same_v<Spans, Values>) {
          return std::as_bytes(values);
        } else {
          return std::as_writable_bytes(values);
        }
      },
      spans);
}

/// Work on the device from one of the caller's tensors to another.
class Passage : public DeviceWork {
 public:
  Passage(Context& context, const Tensor& from, const Tensor& to)
      : source(from), result(to), context_(&context) {}
  Passage(const Passage&) = delete;
  Passage& operator=(const Passage&) = delete;

  void run(cl_mem from, cl_mem to) const {
    if (from == to) fail("the source and the result must be different buffers");
    enqueue(std::array{checked_buffer(from, source)}, std::array{checked_buffer(to, result)}, 1,
            nullptr);
  }

  /// To the runner the whole batch is one image, since some orders interleave its images.
  void run(Runner& runner, const Values& from, const MutableValues& to) const {
    const auto given = checked_span(from, source);
    const auto wanted = checked_span(to, result);
    const auto lies_ready = [&](std::span<const std::byte> bytes) {
      return reinterpret_cast<std::uintptr_t>(bytes.data()) % chunk_bytes == 0 &&
             context_->memory()->reaches(bytes) && !overlap(given, wanted);
    };
    Transfer input{given.size(), const_cast<std::byte*>(given.data())};
    Transfer output{wanted.size(), wanted.data()};
    if (!lies_ready(given)) {
      input = {.image_bytes = given.size(), .copy = [&](std::size_t offset, auto staged) {
                 std::ranges::copy(given.subspan(offset, staged.size()), staged.begin());
               }};
    }
    if (!lies_ready(wanted)) {
      output = {.image_bytes = wanted.size(), .copy = [&](std::size_t offset, auto staged) {
                  std::ranges::copy(staged, &wanted[offset]);
                }};
    }
    // Runs on the caller's own buffers do not look at the flag, and may have left it raised.
    if (const cl::Buffer flag = overflow_flag(); flag() != nullptr)
      context_->queue().enqueueFillBuffer(flag, no_overflow, 0, sizeof no_overflow);
    runner.run({this, {input}, {output}});
  }

  [[noreturn]] void fail_for_overflow(int /*layer*/, Batch /*part*/) const override {
    fail("a value is past 65504, the largest in fp16. Use fp32");
  }

  Tensor source;
  Tensor result;

 private:
  [[nodiscard]] cl::Buffer checked_buffer(cl_mem memory, const Tensor& tensor) const {
    if (memory == nullptr) fail("a buffer is null");
    cl::Buffer buffer(memory, /*retainObject=*/true);
    if (buffer.getInfo<CL_MEM_CONTEXT>() != context_->handle()) {
      fail("a buffer does not belong to the context of the queue in the options");
    }
    if (const std::size_t bytes = buffer.getInfo<CL_MEM_SIZE>(); bytes < tensor.bytes()) {
      fail("expected a buffer of at least {} bytes, found {}", tensor.bytes(), bytes);
    }
    if (reinterpret_cast<std::uintptr_t>(buffer.getInfo<CL_MEM_HOST_PTR>()) % chunk_bytes != 0) {
      fail("a buffer's host memory must be aligned to {} bytes", chunk_bytes);
    }
    return buffer;
  }

  Context* context_;
};

class ConvolutionPassage final : public Passage {
 public:
  explicit ConvolutionPassage(Network loaded)
      : Passage(loaded.context(), loaded.plan().tensors[loaded.plan().inputs.front()],
                loaded.plan().tensors[loaded.plan().outputs.front()]),
        network(std::make_unique<Network>(std::move(loaded))) {}

  void enqueue(std::span<const cl::Buffer> from, std::span<const cl::Buffer> to, int /*images*/,
               StepEvents* events) const override {
    network->bind_ports(from, to);
    network->enqueue(source.images, events);
  }
  [[nodiscard]] cl::Buffer overflow_flag() const override {
    return result.element == Element::f16 ? network->overflow_flag() : cl::Buffer();
  }

  std::unique_ptr<Network> network;
};

/// It keeps the type, so nothing overflows.
class ReorderPassage final : public Passage {
 public:
  ReorderPassage(Context& context, const Tensor& from, const Tensor& to)
      : Passage(context, from, to),
        unread_flag_(context.allocate(sizeof(cl_int))),
        step_(std::make_unique<LoadedStep>(context, reorder(context.capabilities(), from, to))) {}

  void enqueue(std::span<const cl::Buffer> from, std::span<const cl::Buffer> to, int /*images*/,
               StepEvents* events) const override {
    step_->lend({{from.front()}, to.front(), {}, unread_flag_});
    step_->enqueue(source.images, events != nullptr ? &events->emplace_back() : nullptr);
  }
  [[nodiscard]] cl::Buffer overflow_flag() const override { return {}; }

 private:
  cl::Buffer unread_flag_;
  std::unique_ptr<LoadedStep> step_;
};

/// The best of a few runs, after one in which a driver may still be compiling.
double seconds_per_run(Context& context, const Passage& passage) {
  constexpr int most_runs = 10;
  constexpr double enough_seconds = 0.3;
  const cl::Buffer source = context.allocate(passage.source.bytes());
  const cl::Buffer result = context.allocate(passage.result.bytes());
  context.queue().enqueueFillBuffer(source, cl_uchar{0}, 0, passage.source.bytes());
  const auto time_one = [&] {
    const Stopwatch stopwatch;
    passage.enqueue({&source, 1}, {&result, 1}, 1, nullptr);
    context.queue().finish();
    return stopwatch.seconds();
  };
  time_one();
  const Stopwatch total;
  double best = time_one();
  for (int run = 1; run < most_runs && total.seconds() < enough_seconds; ++run) {
    best = std::min(best, time_one());
  }
  return best;
}

/// The convolution's own layer and choice, as the planner makes them for a method.
Member planned_layer(Context& context, const Planning& planning, const Method& method,
                     double tuning_seconds) {
  const Planner planner(context, planning.graph(), planning.product_options_for(method));
  Member layer = planner.layers(planner.settle().plan.batch()).front();
  // The tuner knows only the listed algorithms.
  if (tuning_seconds <= 0 || find_algorithm(method.algorithm) == nullptr) return layer;
  const SearchLimits limits{tuning_seconds, context.capabilities().largest_buffer};
  layer.choice = rank_choices(context, planner, layer, limits).choices.front().choice;
  return layer;
}

}  // namespace

std::size_t workspace_bytes(const Problem& problem, const Options& options) {
  return with_device_errors([&] {
    Context context = open_context(options);
    const Planning planning(context, problem, options);
    return Planner(context, planning.graph(), planning.options_for(options.method))
        .settle()
        .memory.working_bytes();
  });
}

std::vector<Timing> search(const Problem& problem, const Options& options, double tuning_seconds) {
  return with_device_errors([&] {
    Context context = open_context(options);
    const Planning planning(context, problem, options);
    const bool stores = !options.tuning_file.empty();
    if (stores) prepare_tuning_file(options.tuning_file);
    std::vector<Timing> timings;
    std::map<std::string, Member> layers;
    const std::string& named = options.method.algorithm;
    for (const std::string& algorithm :
         named.empty() ? planning.algorithms() : std::vector{named}) {
      context.fit_work_groups([&] {
        layers[algorithm] = planned_layer(context, planning, {algorithm}, tuning_seconds);
      });
      const Method method{algorithm,
                          tuning_seconds > 0 ? layers[algorithm].choice.settings : Settings{}};
      const ConvolutionPassage passage(
          Network(context, planning.graph(), planning.options_for(method)));
      timings.push_back({method, seconds_per_run(context, passage),
                         passage.network->blueprint().memory.working_bytes()});
    }
    std::ranges::sort(timings, {}, &Timing::seconds);
    const Member& winner = layers[timings.front().method.algorithm];
    if (stores && find_algorithm(winner.choice.algorithm->name()) != nullptr)
      store_winner(options.tuning_file, winner.task, winner.choice);
    return timings;
  });
}

struct Convolver::State {
  State(const Problem& wanted, Values filter, Bias bias, const Options& options)
      : context(open_context(options)),
        problem(wanted),
        planning(context, problem, options, filter, bias),
        main(Network(context, planning.graph(), planning.options_for(options.method))) {}

  Passage& into_source(Order order) {
    require_any(problem.source_order, order);
    return copier(entries[order], main.source.laid_out(layout_of(order).value()), main.source);
  }

  Passage& out_of_result(Order order) {
    require_any(problem.result_order, order);
    return copier(exits[order], main.result, main.result.laid_out(layout_of(order).value()));
  }

  static void require_any(Order own, Order other) {
    if (own != Order::any || other == Order::any) {
      fail("a reorder is between NCHW or NHWC and a tensor whose order is `any`");
    }
  }

  Passage& copier(std::optional<ReorderPassage>& kept, const Tensor& from, const Tensor& to) {
    if (!kept) context.fit_work_groups([&] { kept.emplace(context, from, to); });
    return kept.value();
  }

  /// Made for the first host spans.
  Runner& runner() { return for_host ? *for_host : for_host.emplace(context); }

  Context context;
  std::optional<Runner> for_host;
  Problem problem;
  Planning planning;
  ConvolutionPassage main;
  std::map<Order, std::optional<ReorderPassage>> entries;
  std::map<Order, std::optional<ReorderPassage>> exits;
};

Convolver::Convolver(const Problem& problem, Values filter, Bias bias, const Options& options)
    : state_(with_device_errors(
          [&] { return std::make_unique<State>(problem, filter, bias, options); })) {}

Convolver::Convolver(Convolver&&) noexcept = default;
Convolver& Convolver::operator=(Convolver&&) noexcept = default;
Convolver::~Convolver() = default;

std::size_t Convolver::source_size() const { return state_->main.source.size(); }

std::size_t Convolver::result_size() const { return state_->main.result.size(); }

std::string Convolver::algorithm() const {
  const std::vector<Step>& steps = state_->main.network->plan().steps;
  return std::ranges::find_if(steps, [](const Step& step) { return step.task.has_value(); })
      ->algorithm_name();
}

void Convolver::run(Values source, MutableValues result) {
  with_device_errors([&] { state_->main.run(state_->runner(), source, result); });
}

void Convolver::run(cl_mem source, cl_mem result) {
  with_device_errors([&] { state_->main.run(source, result); });
}

void Convolver::reorder_source(Order order, Values from, MutableValues source) {
  with_device_errors([&] { state_->into_source(order).run(state_->runner(), from, source); });
}

void Convolver::reorder_source(Order order, cl_mem from, cl_mem source) {
  with_device_errors([&] { state_->into_source(order).run(from, source); });
}

void Convolver::reorder_result(Values result, Order order, MutableValues to) {
  with_device_errors([&] { state_->out_of_result(order).run(state_->runner(), result, to); });
}

void Convolver::reorder_result(cl_mem result, Order order, cl_mem to) {
  with_device_errors([&] { state_->out_of_result(order).run(result, to); });
}

}  // namespace cnn::conv
