#include "engine/run/router.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "device/builders.hpp"
#include "engine/check/trial.hpp"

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
  if (stage.edge == nullptr && !touches_planes(*stage.step, *stage.plan))
    return step.enqueue(images, events);
  step.enqueue_on(bindings_of(stage, inputs, outputs), images, events);
}

void Route::enqueue(std::span<const cl::Buffer> inputs, std::span<const cl::Buffer> outputs,
                    int images, StepEvents* events) const {
  for (const Stage& stage : stages_)
    enqueue(stage, inputs, outputs, images, events != nullptr ? &events->emplace_back() : nullptr);
}

cl::Buffer Route::overflow_flag() const {
  const bool can_overflow = std::ranges::any_of(stages_, [](const Stage& stage) {
    return stage.step->edge != Step::Edge::exit && stores_halves(*stage.step, *stage.plan);
  });
  return can_overflow ? network_->overflow_flag() : cl::Buffer();
}

void Route::fail_for_overflow(int layer, Batch part) const {
  const Graph& graph = network_->fused().graph;
  fail("{} passed 65,504, the largest fp16 value, for one of images {} to {}. Use fp32",
       graph.is_input(layer) ? "the input" : "the output of " + graph.layer_of(layer).name,
       part.first, part.first + part.images - 1);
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

std::list<LoadedEdge> Router::load(const Signature& holdings) const {
  Context& context = network_.context();
  std::vector<Plan> plans;
  std::vector<Recipe> recipes;
  for (const Holding& holding : holdings) {
    Plan& plan = plans.emplace_back(plan_edge(network_.plan(), holding));
    plan.device = context.capabilities();
    recipes.push_back(plan.recipe_of(plan.steps.front()));
  }
  build_ahead(context, sources_of(recipes));
  std::vector<LoadedStep> steps = load_all(context, recipes);
  std::list<LoadedEdge> edges;
  for (std::size_t index = 0; index < holdings.size(); ++index) {
    // Nothing can take an edge's place, so a failure throws.
    std::ignore = pass_trials(context, plans[index], {&recipes[index], 1});
    edges.push_back({holdings[index], std::move(plans[index]), std::move(recipes[index]),
                     std::move(steps[index])});
  }
  return edges;
}

void Router::prepare_for(const Signature& signature) {
  Context& context = network_.context();
  Signature lacking = signature;
  std::erase_if(lacking, [&](const Holding& holding) { return is_ready_for({holding}); });
  if (lacking.empty()) return;
  std::list<LoadedEdge> loaded;
  context.fit_work_groups([&] { loaded = load(lacking); });

  for (LoadedEdge& edge : loaded) edge.step.warm_up(network_.overflow_flag());
  network_.clear_overflow();
  context.queue().finish();
  edges_.splice(edges_.end(), loaded);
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
