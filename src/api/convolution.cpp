#include "cnn/convolution.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>

#include "api/convolution_planning.hpp"
#include "api/tuning_file.hpp"
#include "core/fail.hpp"
#include "core/stopwatch.hpp"
#include "engine/run/network.hpp"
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
class Runner {
 public:
  Runner(Context& context, const Tensor& from, const Tensor& to)
      : source(from), result(to), context_(&context) {}
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  virtual ~Runner() = default;

  /// With `events`, adds those of its launches.
  virtual void enqueue(const cl::Buffer& from, const cl::Buffer& to, Network::Events* events) = 0;
  [[nodiscard]] virtual const cl::Buffer& overflow_flag() const = 0;

  void run(cl_mem from, cl_mem to) {
    if (from == to) fail("the source and the result must be different buffers");
    enqueue(checked_buffer(from, source), checked_buffer(to, result), nullptr);
  }

  void run(const Values& from, const MutableValues& to) {
    const auto source_bytes = checked_span(from, source);
    const auto result_bytes = checked_span(to, result);
    if (!staging_)
      staging_.emplace(context_->allocate(source.bytes()), context_->allocate(result.bytes()));
    const auto& [staged_source, staged_result] = staging_.value();
    const cl::CommandQueue& queue = context_->queue();
    cl_int overflow = no_overflow;
    queue.enqueueFillBuffer(overflow_flag(), overflow, 0, sizeof overflow);
    queue.enqueueWriteBuffer(staged_source, CL_TRUE, 0, source.bytes(), source_bytes.data());
    Network::Events steps;
    enqueue(staged_source, staged_result, &steps);
    for (const std::vector<cl::Event>& launches : steps) cl::Event::waitForEvents(launches);
    queue.enqueueReadBuffer(overflow_flag(), CL_TRUE, 0, sizeof overflow, &overflow);
    if (overflow != no_overflow) fail("a value is past 65504, the largest in fp16. Use fp32");
    queue.enqueueReadBuffer(staged_result, CL_TRUE, 0, result.bytes(), result_bytes.data());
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
  std::optional<std::pair<cl::Buffer, cl::Buffer>> staging_;  ///< Made for the first host spans.
};

class ConvolutionRunner final : public Runner {
 public:
  explicit ConvolutionRunner(Network loaded)
      : Runner(loaded.context(), loaded.plan().tensors[loaded.plan().inputs.front()],
               loaded.plan().tensors[loaded.plan().outputs.front()]),
        network(std::move(loaded)) {}

  void enqueue(const cl::Buffer& from, const cl::Buffer& to, Network::Events* events) override {
    network.bind_ports({&from, 1}, {&to, 1});
    network.enqueue(source.images, events);
  }
  [[nodiscard]] const cl::Buffer& overflow_flag() const override { return network.overflow_flag(); }

  Network network;
};

class ReorderRunner final : public Runner {
 public:
  ReorderRunner(Context& context, const Tensor& from, const Tensor& to)
      : Runner(context, from, to),
        overflow_flag_(context.allocate(sizeof(cl_int))),
        step_(context, reorder(context.capabilities(), from, to)) {}

  void enqueue(const cl::Buffer& from, const cl::Buffer& to, Network::Events* events) override {
    step_.bind({{from}, to, {}, overflow_flag_});
    step_.enqueue(source.images, events != nullptr ? &events->emplace_back() : nullptr);
  }
  [[nodiscard]] const cl::Buffer& overflow_flag() const override { return overflow_flag_; }

 private:
  cl::Buffer overflow_flag_;
  LoadedStep step_;
};

/// The best of a few runs, after one in which a driver may still be compiling.
double seconds_per_run(Context& context, Runner& runner) {
  constexpr int most_runs = 10;
  constexpr double enough_seconds = 0.3;
  const cl::Buffer source = context.allocate(runner.source.bytes());
  const cl::Buffer result = context.allocate(runner.result.bytes());
  context.queue().enqueueFillBuffer(source, cl_uchar{0}, 0, runner.source.bytes());
  const auto time_one = [&] {
    const Stopwatch stopwatch;
    runner.enqueue(source, result, nullptr);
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
      ConvolutionRunner runner(Network(context, planning.graph(), planning.options_for(method)));
      timings.push_back({method, seconds_per_run(context, runner),
                         runner.network.blueprint().memory.working_bytes()});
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

  Runner& into_source(Order order) {
    require_any(problem.source_order, order);
    return copier(entries[order], main.source.laid_out(layout_of(order).value()), main.source);
  }

  Runner& out_of_result(Order order) {
    require_any(problem.result_order, order);
    return copier(exits[order], main.result, main.result.laid_out(layout_of(order).value()));
  }

  static void require_any(Order own, Order other) {
    if (own != Order::any || other == Order::any) {
      fail("a reorder is between NCHW or NHWC and a tensor whose order is `any`");
    }
  }

  Runner& copier(std::optional<ReorderRunner>& kept, const Tensor& from, const Tensor& to) {
    if (!kept) context.fit_work_groups([&] { kept.emplace(context, from, to); });
    return kept.value();
  }

  Context context;
  Problem problem;
  Planning planning;
  ConvolutionRunner main;
  std::map<Order, std::optional<ReorderRunner>> entries;
  std::map<Order, std::optional<ReorderRunner>> exits;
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
  const std::vector<Step>& steps = state_->main.network.plan().steps;
  return std::ranges::find_if(steps, [](const Step& step) { return step.task.has_value(); })
      ->algorithm_name();
}

void Convolver::run(Values source, MutableValues result) {
  with_device_errors([&] { state_->main.run(source, result); });
}

void Convolver::run(cl_mem source, cl_mem result) {
  with_device_errors([&] { state_->main.run(source, result); });
}

void Convolver::reorder_source(Order order, Values from, MutableValues source) {
  with_device_errors([&] { state_->into_source(order).run(from, source); });
}

void Convolver::reorder_source(Order order, cl_mem from, cl_mem source) {
  with_device_errors([&] { state_->into_source(order).run(from, source); });
}

void Convolver::reorder_result(Values result, Order order, MutableValues to) {
  with_device_errors([&] { state_->out_of_result(order).run(result, to); });
}

void Convolver::reorder_result(cl_mem result, Order order, cl_mem to) {
  with_device_errors([&] { state_->out_of_result(order).run(result, to); });
}

}  // namespace cnn::conv
