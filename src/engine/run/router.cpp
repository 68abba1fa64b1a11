#include "engine/run/router.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "ops/base/stops.hpp"

namespace cnn {
namespace {

/// For each step, whether any of those tensors depends on it.
std::vector<bool> steps_needed_for(const Plan& plan, const std::vector<int>& tensors) {
  std::vector<bool> is_read(plan.tensors.size());
  for (const int tensor : tensors) is_read[plan.wholes[tensor]] = true;
  std::vector<bool> needed(plan.steps.size());
  for (std::size_t index = needed.size(); index-- > 0;) {
    const Step& step = plan.steps[index];
    if (!is_read[plan.wholes[step.output]]) continue;
    needed[index] = true;
    for (const int input : step.inputs) is_read[plan.wholes[input]] = true;
  }
  return needed;
}

/// Such a tensor may be the caller's in one call, and the network's own in the next.
bool touches_planes(const Step& step, const Plan& plan) {
  const auto is_planar = [&](int tensor) { return plan.tensors[tensor].layout == planar; };
  return is_planar(step.output) || std::ranges::any_of(step.inputs, is_planar);
}

bool stores_halves(const Step& step, const Plan& plan) {
  const auto in_halves = [](const Member& member) {
    return member.task.output.element == Element::f16;
  };
  return plan.tensors[step.output].element == Element::f16 ||
         (step.task && std::ranges::any_of(step.task->members, in_halves));
}

}  // namespace

Route::Route(Network& network, const Signature& signature, const std::vector<LoadedEdge*>& edges)
    : network_(&network) {
  const Plan& body = network.plan();
  std::vector<Stage> exits;
  std::vector<int> wanted;
  for (std::size_t index = 0; index < signature.size(); ++index) {
    const bool is_input = signature[index].is_input;
    const int tensor = tensor_at(body, signature[index]);
    const std::size_t place = is_input ? index : wanted.size();
    if (!is_input) wanted.push_back(tensor);
    if (LoadedEdge* edge = edges[index]) {
      (is_input ? stages_ : exits)
          .push_back({&edge->plan, &edge->plan.steps.front(), &edge->recipe, edge, place});
    } else {
      (is_input ? callers_inputs_ : callers_outputs_)[tensor] = place;
    }
  }
  const std::vector<bool> needed = steps_needed_for(body, wanted);
  for (std::size_t index = 0; index < needed.size(); ++index) {
    if (needed[index])
      stages_.push_back(
          {&body, &body.steps[index], &network.blueprint().recipes[index], nullptr, index});
  }
  std::ranges::copy(exits, std::back_inserter(stages_));
}

Bindings Route::bindings_of(const Stage& stage, std::span<const cl::Buffer> inputs,
                            std::span<const cl::Buffer> outputs) const {
  const auto buffer_of = [&](int tensor) {
    if (callers_inputs_.contains(tensor)) return inputs[callers_inputs_.at(tensor)];
    if (callers_outputs_.contains(tensor)) return outputs[callers_outputs_.at(tensor)];
    return network_->buffer_of(tensor);
  };
  if (stage.edge == nullptr) {
    Bindings bindings = network_->bindings_of(stage.index);
    std::ranges::transform(stage.step->inputs, bindings.inputs.begin(), buffer_of);
    bindings.output = buffer_of(stage.step->output);
    return bindings;
  }
  const Holding& holding = stage.edge->holding;
  const cl::Buffer inner = buffer_of(tensor_at(network_->plan(), holding));
  return {{holding.is_input ? inputs[stage.index] : inner},
          holding.is_input ? inner : outputs[stage.index],
          {},
          network_->overflow_flag(),
          stage.step->value};
}

void Route::enqueue(const Stage& stage, std::span<const cl::Buffer> inputs,
                    std::span<const cl::Buffer> outputs, int images,
                    std::vector<cl::Event>* events) const {
  LoadedStep& step = stage.edge != nullptr ? stage.edge->step : network_->step(stage.index);
  if (stage.edge != nullptr || touches_planes(*stage.step, *stage.plan))
    step.lend(bindings_of(stage, inputs, outputs));
  step.enqueue(images, events);
}

void Route::enqueue(std::span<const cl::Buffer> inputs, std::span<const cl::Buffer> outputs,
                    int images, StepEvents* events) const {
  for (const Stage& stage : stages_)
    enqueue(stage, inputs, outputs, images, events != nullptr ? &events->emplace_back() : nullptr);
}

cl::Buffer Route::overflow_flag() const {
  const bool can_overflow = std::ranges::any_of(stages_, [](const Stage& stage) {
    return (stage.step->edge != Step::Edge::exit && stores_halves(*stage.step, *stage.plan)) ||
           (stage.step->task && may_stop(*stage.step->task));
  });
  return can_overflow ? network_->overflow_flag() : cl::Buffer();
}

void Route::fail_for_overflow(int layer, Batch part) const {
  fail_for_stop(network_->fused().graph, layer, part.first, part.images);
}

int Route::launches() const {
  int count = 0;
  for (const Stage& stage : stages_) count += static_cast<int>(stage.recipe->launches.size());
  return count;
}

bool Router::is_ready_for(const Signature& signature) const {
  return std::ranges::all_of(signature, [&](const Holding& holding) {
    return !needs_edge(network_.plan(), holding) ||
           std::ranges::count(edges_, holding, &LoadedEdge::holding) > 0;
  });
}

std::list<LoadedEdge> Router::load(const Signature& holdings) {
  Context& context = network_.context();
  Program& program = network_.program();
  std::vector<Blueprint> made;
  for (const Holding& holding : holdings) {
    Blueprint& edge = made.emplace_back(plan_edge(network_.plan(), holding));
    edge.plan.device = context.capabilities();
    edge.recipes = {edge.plan.draft_of(edge.plan.steps.front())};
  }
  // Nothing can take an edge's place, so a failure throws.
  program.repertoire.admit(context, made);
  std::list<LoadedEdge> edges;
  for (Blueprint& edge : made) {
    LoadedStep step(context, edge.recipes.front(), &program.constants);
    if (!edge.new_steps.empty()) {
      step.warm_up(network_.overflow_flag());
      context.queue().finish();
    }
    edges.push_back({holdings[edges.size()], std::move(edge.plan), std::move(edge.recipes.front()),
                     std::move(step)});
  }
  return edges;
}

void Router::prepare_for(const Signature& signature) {
  Signature lacking = signature;
  std::erase_if(lacking, [&](const Holding& holding) { return is_ready_for({holding}); });
  if (lacking.empty()) return;
  network_.context().fit_work_groups([&] { edges_.splice(edges_.end(), load(lacking)); });
}

Route Router::route(const Signature& signature) {
  std::vector<LoadedEdge*> edges(signature.size());
  std::ranges::transform(signature, edges.begin(), [&](const Holding& holding) {
    const auto edge = std::ranges::find(edges_, holding, &LoadedEdge::holding);
    return edge != edges_.end() ? &*edge : nullptr;
  });
  return {network_, signature, edges};
}

}  // namespace cnn
