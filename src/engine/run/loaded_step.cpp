#include "engine/run/loaded_step.hpp"

#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "core/overloaded.hpp"
#include "core/parallel.hpp"

namespace cnn {
namespace {

cl::Kernel own_kernel(Context& context, const Recipe& recipe, const Launch& launch) {
  cl::Kernel kernel(context.program(recipe.source_of(launch)), launch.kernel.c_str());
  // NVIDIA's driver reports 256 for kernels that take more. A vendor path has its trial instead.
  if (recipe.instructions == Instructions::portable)
    context.require_work_group(kernel, launch.group_size);
  return kernel;
}

cl::Kernel users_kernel(Context& context, const Recipe& recipe, const Launch& launch) {
  try {
    cl::Kernel kernel(context.program(recipe.source), launch.kernel.c_str());
    if (const cl_uint found = kernel.getInfo<CL_KERNEL_NUM_ARGS>();
        found != launch.arguments.size()) {
      fail("{}: {} takes {} arguments, and must take input, weights, bias, output{} and images",
           recipe.users_file, launch.kernel, found,
           recipe.scratch_bytes.empty() ? "" : ", scratch");
    }
    return kernel;
  } catch (const BuildError& error) {
    fail("{}: {}", recipe.users_file, error.what());
  } catch (const cl::Error& error) {
    if (error.err() != CL_INVALID_KERNEL_NAME) throw;
    fail("{}: it launches {}, and has no kernel of that name", recipe.users_file, launch.kernel);
  }
}

std::pair<cl::NDRange, cl::NDRange> ranges_of(const Launch& launch, int images) {
  if (!launch.sizes) return {launch.groups(images) * launch.group_size, launch.group_size};
  const auto [global, local] = launch.sizes(images);
  return {{global[0], global[1], global[2]},
          local[0] == 0 ? cl::NullRange : cl::NDRange(local[0], local[1], local[2])};
}

}  // namespace

LoadedStep::LoadedStep(Context& context, const Recipe& recipe)
    : queue_(context.queue()), launches_(recipe.launches) {
  for (const Launch& launch : launches_) {
    kernels_.push_back(recipe.users_file.empty() ? own_kernel(context, recipe, launch)
                                                 : users_kernel(context, recipe, launch));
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
    const auto [global, local] = ranges_of(launch, images);
    queue_.enqueueNDRangeKernel(kernels_[index], cl::NullRange, global, local, nullptr,
                                events != nullptr ? &events->emplace_back() : nullptr);
  }
  rebound_ = false;
}

void LoadedStep::enqueue_on(Bindings bindings, int images, std::vector<cl::Event>* events) {
  images_ = images;
  bind(std::move(bindings));
  const Bindings in_use = std::exchange(bindings_, {});
  enqueue(images, events);
}

void LoadedStep::warm_up(const cl::Buffer& any) {
  images_ = 0;
  bind({{any}, any, {}, any});
  for (std::size_t index = 0; index < launches_.size(); ++index) {
    const auto [global, local] = ranges_of(launches_[index], 1);
    queue_.enqueueNDRangeKernel(kernels_[index], cl::NullRange, global, local);
  }
}

std::vector<cl::Buffer> allocate_all(const Context& context, std::span<const std::size_t> sizes) {
  std::vector<cl::Buffer> buffers;
  for (const std::size_t bytes : sizes)
    buffers.push_back(bytes > 0 ? context.allocate(bytes) : cl::Buffer());
  return buffers;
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
