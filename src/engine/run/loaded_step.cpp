#include "engine/run/loaded_step.hpp"

#include <optional>

#include "core/overloaded.hpp"
#include "core/parallel.hpp"

namespace cnn {

LoadedStep::LoadedStep(Context& context, const Recipe& recipe)
    : queue_(context.queue()), launches_(recipe.launches) {
  for (const Launch& launch : launches_) {
    kernels_.emplace_back(context.program(launch.source.empty() ? recipe.source : launch.source),
                          launch.kernel.c_str());
    // NVIDIA's driver reports 256 for kernels that take more. A vendor path has its trial instead.
    if (recipe.instructions == Instructions::portable) {
      context.require_work_group(kernels_.back(), launch.group_size);
    }
  }
  for (const Constant& constant : recipe.constants) {
    constants_.push_back(context.allocate(constant.bytes));
    context.map(constants_.back(), constant.bytes, CL_MAP_WRITE_INVALIDATE_REGION, constant.fill);
  }
}

void LoadedStep::bind(Bindings bindings) {
  rebound_ |= bindings.inputs != bindings_.inputs;
  bindings_ = std::move(bindings);
  set_arguments();
}

void LoadedStep::set_arguments() {
  using namespace argument;
  for (std::size_t launch = 0; launch < launches_.size(); ++launch) {
    cl_uint position = 0;
    const auto set = [&](const auto& value) { kernels_[launch].setArg(position++, value); };
    for (const Argument& argument : launches_[launch].arguments) {
      std::visit(
          Overloaded{[&](Input input) { set(bindings_.inputs.at(input.index)); },
                     [&](Output) { set(bindings_.output); },
                     [&](Scratch scratch) { set(bindings_.scratch.at(scratch.index)); },
                     [&](argument::Constant constant) { set(constants_.at(constant.index)); },
                     [&](OverflowFlag) { set(bindings_.overflow_flag); },
                     [&](LayerNumber) { set(bindings_.layer_number); },
                     [&](ImageCount) { set(images_); }, [&](Number number) { set(number.value); }},
          argument);
    }
  }
}

void LoadedStep::enqueue(int images, std::vector<cl::Event>* events) {
  if (images != images_) {
    images_ = images;
    set_arguments();
  }
  for (std::size_t index = 0; index < launches_.size(); ++index) {
    const Launch& launch = launches_[index];
    if (launch.once && !rebound_) continue;
    queue_.enqueueNDRangeKernel(kernels_[index], cl::NullRange,
                                launch.groups(images) * launch.group_size, launch.group_size,
                                nullptr, events != nullptr ? &events->emplace_back() : nullptr);
  }
  rebound_ = false;
}

std::vector<LoadedStep> load_all(Context& context, std::span<const Recipe> recipes,
                                 const std::function<void()>& after_each) {
  std::vector<std::optional<LoadedStep>> loaded(recipes.size());
  parallel_for(recipes.size(), [&](std::size_t index) {
    loaded[index].emplace(context, recipes[index]);
    if (after_each) after_each();
  });
  std::vector<LoadedStep> steps;
  steps.reserve(loaded.size());
  for (std::optional<LoadedStep>& step : loaded) steps.push_back(std::move(step.value()));
  return steps;
}

}  // namespace cnn
