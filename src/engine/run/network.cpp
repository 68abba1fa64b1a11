#include "engine/run/network.hpp"

#include <mutex>

namespace cnn {

Network::Network(Context& context, const Graph& graph, const PlanOptions& options,
                 const Progress& progress)
    : context_(&context),
      planner_(context, graph, options),
      overflow_flag_(context.allocate(sizeof(cl_int))) {
  clear_overflow();
  context.fit_work_groups([&] {
    blueprint_ = planner_.settle();
    allocate_buffers();
    load(progress);
  });
}

void Network::allocate_buffers() {
  // Those of an earlier plan go first.
  buffers_.clear();
  scratch_.clear();
  buffers_ = allocate_all(*context_, blueprint_.memory.buffer_bytes);
  scratch_ = allocate_all(*context_, blueprint_.memory.scratch_bytes);
}

void Network::load(const Progress& progress) {
  std::mutex mutex;
  std::size_t done = 0;
  const auto count_one = [&] {
    const std::scoped_lock lock(mutex);
    if (progress) progress("Building kernels", ++done, 2 * blueprint_.recipes.size());
  };
  steps_ = load_all(*context_, blueprint_.recipes, count_one);
  if (planner_.options().callers_ports) return;

  // Some drivers make machine code only at the first launch.
  for (const int input : plan().inputs) {
    context_->queue().enqueueFillBuffer(buffer_of(input), cl_uchar{0}, 0,
                                        plan().tensors[input].bytes());
  }
  for (std::size_t index = 0; index < steps_.size(); ++index) {
    steps_[index].bind(bindings_of(index));
    steps_[index].enqueue(1);
    context_->queue().finish();
    count_one();
  }
}

Bindings Network::bindings_of(std::size_t step) const {
  const Step& planned = plan().steps[step];
  Bindings bindings{{}, buffer_of(planned.output), scratch_, overflow_flag_, planned.first_value()};
  for (const int tensor : planned.inputs) bindings.inputs.push_back(buffer_of(tensor));
  return bindings;
}

void Network::bind_ports(std::span<const cl::Buffer> inputs, std::span<const cl::Buffer> outputs) {
  const auto replace = [&](const std::vector<int>& tensors, std::span<const cl::Buffer> callers) {
    for (std::size_t port = 0; port < tensors.size(); ++port) {
      buffers_[blueprint_.memory.buffer_of_tensor[tensors[port]]] = callers[port];
    }
  };
  replace(plan().inputs, inputs);
  replace(plan().outputs, outputs);
  for (std::size_t step = 0; step < steps_.size(); ++step) steps_[step].bind(bindings_of(step));
}

void Network::enqueue(int images, StepEvents* events) {
  for (LoadedStep& step : steps_)
    step.enqueue(images, events != nullptr ? &events->emplace_back() : nullptr);
}

void Network::clear_overflow() {
  context_->queue().enqueueFillBuffer(overflow_flag_, no_overflow, 0, sizeof no_overflow);
}

const cl::Buffer& Network::buffer_of(int tensor) const {
  return buffers_[blueprint_.memory.buffer_of_tensor[tensor]];
}

}  // namespace cnn
