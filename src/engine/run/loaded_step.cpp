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
  // NVIDIA's driver reports 256 for kernels that take more. Its tensor cores have their trial.
  if (recipe.instructions < Instructions::turing_mma)
    context.require_work_group(kernel, launch.group_size);
  return kernel;
}

cl::Kernel users_kernel(Context& context, const Recipe& recipe, const Launch& launch) {
  try {
    cl::Kernel kernel(context.program(recipe.source.text()), launch.kernel.c_str());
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

LoadedStep::LoadedStep(Context& context, const Recipe& recipe, ConstantStore* store)
    : queue_(context.queue()), launches_(recipe.launches) {
  for (const Launch& launch : launches_) {
    kernels_.push_back(recipe.users_file.empty() ? own_kernel(context, recipe, launch)
                                                 : users_kernel(context, recipe, launch));
  }
  for (const Constant& constant : recipe.constants) {
    const bool is_shared = store != nullptr && !constant.key.packing.empty();
    constants_.push_back(is_shared ? store->buffer_for(constant) : upload(context, constant));
    own_bytes_ += is_shared ? 0 : constant.bytes;
  }
  if (!recipe.pooled.empty()) load_pools(context, recipe, store);
}

void LoadedStep::load_pools(const Context& context, const Recipe& recipe,
                            const ConstantStore* store) {
  std::vector<std::optional<ConstantStore::Pooled>> found(recipe.pooled.size());
  for (std::size_t index = 0, largest = 0; store != nullptr && index < found.size(); ++index) {
    found[index] = store->find_pooled(recipe.pooled[index]);
    if (!found[index] || recipe.pooled[index].bytes < largest) continue;
    largest = recipe.pooled[index].bytes;
    shared_pool_ = found[index].value().pool;
  }
  std::vector<PoolPlace> places;
  ConstantPool own;
  own.add({sizeof(PoolPlace) * found.size(), [&](std::span<std::byte> data) {
             std::ranges::copy(std::as_bytes(std::span(places)), data.begin());
           }});
  for (const std::optional<ConstantStore::Pooled>& shared : found) {
    const bool is_shared = shared && shared->pool == shared_pool_;
    const std::size_t offset = is_shared ? shared->offset : own.add(recipe.pooled[places.size()]);
    places.push_back({is_shared ? 1 : 0, static_cast<std::uint32_t>(offset)});
  }
  own_pool_ = upload(context, own.joined());
  own_bytes_ += own.bytes();
  if (shared_pool_() == nullptr) shared_pool_ = own_pool_;
}

void LoadedStep::bind(Bindings bindings) {
  held_ = std::move(bindings);
  lend(held_);
}

void LoadedStep::lend(const Bindings& bindings) {
  rebound_ = true;
  using namespace argument;
  for (std::size_t launch = 0; launch < launches_.size(); ++launch) {
    cl_uint position = 0;
    const auto set = [&](const auto& value) { kernels_[launch].setArg(position++, value); };
    for (const Argument& argument : launches_[launch].arguments) {
      std::visit(
          Overloaded{[&](Input input) { set(bindings.inputs.at(input.index)); },
                     [&](Output) { set(bindings.output); },
                     [&](Scratch scratch) { set(bindings.scratch.at(scratch.index)); },
                     [&](argument::Constant constant) { set(constants_.at(constant.index)); },
                     [&](OwnPool) { set(own_pool_); }, [&](SharedPool) { set(shared_pool_); },
                     [&](SizeTable) {
                       const std::vector<std::int32_t>& table = launches_[launch].size_table;
                       kernels_[launch].setArg(position++, sizeof(cl_int) * table.size(),
                                               table.data());
                     },
                     [&](OverflowFlag) { set(bindings.overflow_flag); },
                     [&](LayerNumber) { set(bindings.layer_number); },
                     [&](ImageCount) { set(images_); }, [&](Number number) { set(number.value); }},
          argument);
    }
  }
}

void LoadedStep::enqueue(int images, std::vector<cl::Event>* events) {
  const bool has_other_count = std::exchange(images_, images) != images;
  for (std::size_t index = 0; index < launches_.size(); ++index) {
    const Launch& launch = launches_[index];
    for (cl_uint position = 0; has_other_count && position < launch.arguments.size(); ++position) {
      if (std::holds_alternative<argument::ImageCount>(launch.arguments[position]))
        kernels_[index].setArg(position, images_);
    }
    if (launch.once && !rebound_) continue;
    const auto [global, local] = ranges_of(launch, images);
    queue_.enqueueNDRangeKernel(kernels_[index], cl::NullRange, global, local, nullptr,
                                events != nullptr ? &events->emplace_back() : nullptr);
  }
  rebound_ = false;
}

void LoadedStep::warm_up(const cl::Buffer& any) {
  images_ = 0;
  lend({{any}, any, {}, any});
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
                                 ConstantStore* store, const std::function<void()>& after_each) {
  std::vector<std::optional<LoadedStep>> loaded(recipes.size());
  parallel_for(recipes.size(), [&](std::size_t index) {
    loaded[index].emplace(context, recipes[index], store);
    if (after_each) after_each();
  });
  std::vector<LoadedStep> steps;
  steps.reserve(loaded.size());
  for (std::optional<LoadedStep>& step : loaded) steps.push_back(std::move(step.value()));
  return steps;
}

}  // namespace cnn
