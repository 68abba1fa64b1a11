#include "engine/run/network.hpp"

#include <mutex>
#include <numeric>

#include "engine/check/check.hpp"

namespace cnn {
namespace {

Planner planner_for(const Program& program, const Graph& graph, const PlanOptions& options) {
  return program.first ? program.first->for_graph(graph, options)
                       : Planner(*program.context, graph, options);
}

}  // namespace

Network::Network(std::shared_ptr<Program> program, const Graph& graph, const PlanOptions& options,
                 const Loading& loading)
    : program_(std::move(program)), planner_(planner_for(*program_, graph, options)) {
  program_->constants.forget_orphans();
  std::vector<Planner> samples;
  samples.reserve(loading.samples.size());
  for (const Graph& sample : loading.samples)
    samples.push_back(planner_.for_graph(sample, options));
  context().fit_work_groups([&] {
    // Until all is loaded, the choices may yet have to change.
    Repertoire repertoire = program_->repertoire;
    std::vector<Blueprint> made =
        repertoire.settle(context(), planner_, {samples, loading.samples_lead});
    blueprint_ = std::move(made.front());
    rank_buffers();
    program_->workspace.grow_to(sizes_);
    load(loading);
    for (const Blueprint& sample : std::span(made).subspan(1)) load_sample(sample);
    program_->repertoire = std::move(repertoire);
  });
  if (program_->first && !loading.warms_up) return;
  clear_overflow();
  if (!program_->first) program_->first = planner_;
}

void Network::rank_buffers() {
  std::vector<std::size_t> wanted = blueprint_.memory.buffer_bytes;
  std::ranges::copy(blueprint_.memory.scratch_bytes, std::back_inserter(wanted));
  std::vector<std::size_t> order(wanted.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](std::size_t buffer) { return wanted[buffer]; });
  sizes_.clear();
  ranks_.resize(order.size());
  for (const std::size_t buffer : order) {
    ranks_[buffer] = sizes_.size();
    sizes_.push_back(wanted[buffer]);
  }
}

void Network::load(const Loading& loading) {
  const std::vector<Recipe>& recipes = blueprint_.recipes;
  steps_.clear();
  bound_edition_ = 0;
  std::mutex mutex;
  std::size_t done = 0;
  const auto count_one = [&] {
    const std::scoped_lock lock(mutex);
    if (loading.progress)
      loading.progress("Building kernels", ++done, (loading.warms_up ? 2 : 1) * recipes.size());
  };
  if (blueprint_.new_steps.empty()) {
    for (const Recipe& recipe : recipes)
      steps_.emplace_back(context(), recipe, &program_->constants);
  } else {
    program_->constants.pool(recipes);
    steps_ = load_all(context(), recipes, &program_->constants, count_one);
  }
  if (planner_.options().callers_ports || !loading.warms_up) return;

  for (const int input : plan().inputs) {
    context().queue().enqueueFillBuffer(buffer_of(input), cl_uchar{0}, 0,
                                        plan().tensors[input].bytes());
  }
  for (std::size_t index = 0; index < steps_.size(); ++index) {
    step(index).enqueue(1);
    context().queue().finish();
    count_one();
  }
}

void Network::load_sample(const Blueprint& sample) {
  program_->constants.pool(sample.recipes);
  std::set<ProgramText> launched;
  for (const std::size_t index : sample.new_steps) {
    const Recipe& recipe = sample.recipes[index];
    LoadedStep loaded(context(), recipe, &program_->constants);
    if (!launched.insert(recipe.source).second) continue;
    loaded.bind(private_bindings(context(), sample.plan, sample.plan.steps[index], recipe, 0));
    loaded.enqueue(1);
    context().queue().finish();
  }
}

Bindings Network::bindings_of(std::size_t step) const {
  const Step& planned = plan().steps[step];
  Bindings bindings{{}, buffer_of(planned.output), {}, overflow_flag(), planned.first_value()};
  for (const int tensor : planned.inputs) bindings.inputs.push_back(buffer_of(tensor));
  for (const std::size_t rank : std::span(ranks_).subspan(blueprint_.memory.buffer_bytes.size()))
    bindings.scratch.push_back(program_->workspace.at(rank));
  return bindings;
}

void Network::bind_ports(std::span<const cl::Buffer> inputs, std::span<const cl::Buffer> outputs) {
  const auto replace = [&](const std::vector<int>& tensors, std::span<const cl::Buffer> callers) {
    for (std::size_t port = 0; port < tensors.size(); ++port) {
      cl::Buffer& held = callers_buffers_[blueprint_.memory.buffer_of_tensor[tensors[port]]];
      if (held != callers[port]) bound_edition_ = 0;
      held = callers[port];
    }
  };
  replace(plan().inputs, inputs);
  replace(plan().outputs, outputs);
}

LoadedStep& Network::step(std::size_t index) {
  if (const Workspace& workspace = program_->workspace; bound_edition_ != workspace.edition()) {
    for (std::size_t each = 0; each < steps_.size(); ++each) steps_[each].lend(bindings_of(each));
    bound_edition_ = workspace.edition();
  }
  return steps_[index];
}

void Network::enqueue(int images, StepEvents* events) {
  for (std::size_t index = 0; index < steps_.size(); ++index)
    step(index).enqueue(images, events != nullptr ? &events->emplace_back() : nullptr);
}

void Network::clear_overflow() const {
  context().queue().enqueueFillBuffer(overflow_flag(), no_overflow, 0, sizeof no_overflow);
}

const cl::Buffer& Network::buffer_of(int tensor) const {
  const int buffer = blueprint_.memory.buffer_of_tensor[tensor];
  const auto callers = callers_buffers_.find(buffer);
  return callers != callers_buffers_.end() ? callers->second
                                           : program_->workspace.at(ranks_[buffer]);
}

std::size_t Network::own_bytes() const {
  std::size_t bytes = 0;
  for (const LoadedStep& loaded : steps_) bytes += loaded.own_bytes();
  return bytes;
}

}  // namespace cnn
