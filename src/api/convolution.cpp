#include "cnn/convolution.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>

#include "api/convolution_plan.hpp"
#include "core/fail.hpp"
#include "core/stopwatch.hpp"
#include "engine/run/loaded_step.hpp"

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

/// A chain loaded on the device, with the buffers between its links.
class Runner {
 public:
  Runner(Context& context, const std::vector<Link>& chain)
      : source(chain.front().input),
        result(chain.back().output),
        context_(&context),
        overflow_flag_(context.allocate(sizeof(cl_int))) {
    const Workspace workspace(chain);
    for (const Link& link : chain) steps_.emplace_back(context, link.recipe);
    for (const std::size_t bytes : workspace.between) between_.push_back(context.allocate(bytes));
    for (const std::size_t bytes : workspace.scratch) scratch_.push_back(context.allocate(bytes));
  }

  void enqueue(const cl::Buffer& from, const cl::Buffer& to,
               std::vector<cl::Event>* events = nullptr) {
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      steps_[index].bind({{index == 0 ? from : between_[index - 1]},
                          index == between_.size() ? to : between_[index],
                          scratch_,
                          overflow_flag_});
      steps_[index].enqueue(source.images, events);
    }
  }

  void run(cl_mem from, cl_mem to) {
    if (from == to) fail("the source and the result must be different buffers");
    enqueue(checked_buffer(from, source), checked_buffer(to, result));
  }

  void run(const Values& from, const MutableValues& to) {
    const auto source_bytes = checked_span(from, source);
    const auto result_bytes = checked_span(to, result);
    if (!staging_)
      staging_.emplace(context_->allocate(source.bytes()), context_->allocate(result.bytes()));
    const auto& [staged_source, staged_result] = staging_.value();
    const cl::CommandQueue& queue = context_->queue();
    cl_int overflow = no_overflow;
    queue.enqueueFillBuffer(overflow_flag_, overflow, 0, sizeof overflow);
    queue.enqueueWriteBuffer(staged_source, CL_TRUE, 0, source.bytes(), source_bytes.data());
    std::vector<cl::Event> launches;
    enqueue(staged_source, staged_result, &launches);
    cl::Event::waitForEvents(launches);
    queue.enqueueReadBuffer(overflow_flag_, CL_TRUE, 0, sizeof overflow, &overflow);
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
  cl::Buffer overflow_flag_;
  std::vector<LoadedStep> steps_;
  std::vector<cl::Buffer> between_;
  std::vector<cl::Buffer> scratch_;
  std::optional<std::pair<cl::Buffer, cl::Buffer>> staging_;  ///< Made for the first host spans.
};

/// The best of a few runs, after one in which a driver may still be compiling.
double seconds_per_run(Context& context, const std::vector<Link>& chain) {
  constexpr int most_runs = 10;
  constexpr double enough_seconds = 0.3;
  Runner runner(context, chain);
  const cl::Buffer source = context.allocate(runner.source.bytes());
  const cl::Buffer result = context.allocate(runner.result.bytes());
  context.queue().enqueueFillBuffer(source, cl_uchar{0}, 0, runner.source.bytes());
  const auto time_one = [&] {
    const Stopwatch stopwatch;
    runner.enqueue(source, result);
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

}  // namespace

std::size_t workspace_bytes(const Problem& problem, const Options& options) {
  return with_device_errors([&] {
    Context context = open_context(options);
    return Workspace(Planning(context, problem).chain(options.method)).bytes();
  });
}

std::vector<Timing> search(const Problem& problem, const Options& options, double tuning_seconds) {
  return with_device_errors([&] {
    Context context = open_context(options);
    const Planning planning(context, problem);
    std::vector<Timing> timings;
    const std::string& named = options.method.algorithm;
    for (const std::string& algorithm :
         named.empty() ? planning.algorithms() : std::vector{named}) {
      context.fit_work_groups([&] {
        const Method method = planning.tuned(algorithm, tuning_seconds);
        const std::vector<Link> chain = planning.chain(method);
        const double seconds = seconds_per_run(context, chain);
        timings.push_back({method, seconds, Workspace(chain).bytes()});
      });
    }
    std::ranges::sort(timings, {}, &Timing::seconds);
    return timings;
  });
}

struct Convolver::State {
  State(const Problem& wanted, Values filter, Bias bias, const Options& options)
      : context(open_context(options)), problem(wanted), algorithm(options.method.algorithm) {
    const Planning planning(context, problem, filter, bias);
    context.fit_work_groups([&] { main_runner.emplace(context, planning.chain(options.method)); });
    if (algorithm.empty()) algorithm = planning.algorithms().front();
  }

  Runner& main() { return main_runner.value(); }

  Runner& into_source(Order order) {
    require_any(problem.source_order, order);
    return copier(entries[order], in_order(main().source, order), main().source);
  }

  Runner& out_of_result(Order order) {
    require_any(problem.result_order, order);
    return copier(exits[order], main().result, in_order(main().result, order));
  }

  static void require_any(Order own, Order other) {
    if (own != Order::any || other == Order::any) {
      fail("a reorder is between NCHW or NHWC and a tensor whose order is `any`");
    }
  }

  Runner& copier(std::optional<Runner>& kept, const Tensor& from, const Tensor& to) {
    if (kept) return *kept;
    context.fit_work_groups([&] {
      kept.emplace(context, std::vector{copy_between(context.capabilities(), from, to)});
    });
    return kept.value();
  }

  Context context;
  Problem problem;
  std::string algorithm;
  std::optional<Runner> main_runner;
  std::map<Order, std::optional<Runner>> entries;
  std::map<Order, std::optional<Runner>> exits;
};

Convolver::Convolver(const Problem& problem, Values filter, Bias bias, const Options& options)
    : state_(with_device_errors(
          [&] { return std::make_unique<State>(problem, filter, bias, options); })) {}

Convolver::Convolver(Convolver&&) noexcept = default;
Convolver& Convolver::operator=(Convolver&&) noexcept = default;
Convolver::~Convolver() = default;

std::size_t Convolver::source_size() const { return state_->main().source.size(); }

std::size_t Convolver::result_size() const { return state_->main().result.size(); }

std::string Convolver::algorithm() const { return state_->algorithm; }

void Convolver::run(Values source, MutableValues result) {
  with_device_errors([&] { state_->main().run(source, result); });
}

void Convolver::run(cl_mem source, cl_mem result) {
  with_device_errors([&] { state_->main().run(source, result); });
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
