#include "device/context.hpp"

#include <algorithm>

#include "cnn/version.hpp"
#include "core/fail.hpp"
#include "device/vendors.hpp"

namespace cnn {
namespace {

// Denormals would make a CPU many times slower on some weights, and change no result.
constexpr const char* build_options = "-cl-std=CL1.2 -cl-denorms-are-zero -w";

}  // namespace

WorkGroupError::WorkGroupError(const std::string& kernel, int wanted, int most)
    : BuildError(fmt::format("the kernel {} needs work-groups of {}, and the driver allows it {}",
                             kernel, wanted, most)),
      largest(most) {}

Context::Context(Device device, bool profiling, std::stop_token stop)
    : device_(std::move(device)),
      profiling_(profiling),
      stop_(std::move(stop)),
      memory_(DeviceMemory::of(device_.handle, capabilities().discrete)),
      queue_(make_queue()) {}

Context::Context(const cl::CommandQueue& queue)
    : device_(examine_device(queue.getInfo<CL_QUEUE_DEVICE>())),
      profiling_(false),
      memory_(std::make_shared<DeviceMemory>(queue.getInfo<CL_QUEUE_CONTEXT>(), device_.handle,
                                             capabilities().discrete)),
      queue_(queue) {}

cl::Program Context::program(const std::string& source) {
  std::unique_lock lock(programs_mutex_);
  std::shared_future<cl::Program>& known = programs_[source];
  if (!known.valid())
    known = std::async(std::launch::deferred, &Context::compile_or_load, this, source);
  const std::shared_future<cl::Program> built = known;
  lock.unlock();
  return built.get();
}

std::string Context::identity() const {
  const DeviceInfo& info = capabilities().info;
  return fmt::format("{}\n{}\n{}\n{}\n{}\n", version(), info.platform, info.name, info.driver,
                     build_options);
}

cl::Program Context::compile_or_load(const std::string& source) const {
  if (stop_.stop_requested()) fail<DeviceError>("the build was called off");
  if (!keeps_binaries()) return compile(source);
  const std::string key = identity() + source;
  if (const std::optional<std::string> binary = binaries_.find(key)) {
    try {
      return from_binary(*binary);
    } catch (const BuildError&) {  // NOLINT(bugprone-empty-catch): a new one replaces it.
    }
  }
  cl::Program program = compile(source);
  binaries_.store(key, binary_of(program));
  return program;
}

cl::Program Context::compile(const std::string& source) const {
  require_room_to_build(capabilities().info);
  cl::Program program(handle(), source);
  build(program);
  return has_ptx_marks(source) ? from_binary(follow_ptx_marks(binary_of(program))) : program;
}

cl::Program Context::from_binary(std::string_view binary) const {
  try {
    cl::Program program(handle(), {device_.handle},
                        cl::Program::Binaries{{binary.begin(), binary.end()}});
    build(program);
    return program;
  } catch (const cl::Error& error) {
    fail<BuildError>("{} on {}", describe(error), capabilities().info.name);
  }
}

/// A caller's context may have other devices too.
std::string Context::binary_of(const cl::Program& program) const {
  const std::vector<cl::Device> devices = program.getInfo<CL_PROGRAM_DEVICES>();
  const std::vector<unsigned char> binary = program.getInfo<CL_PROGRAM_BINARIES>().at(
      std::ranges::find(devices, device_.handle) - devices.begin());
  return {binary.begin(), binary.end()};
}

void Context::build(const cl::Program& program) const {
  // Program::build() always asks for the log, and a failure there would hide the first one.
  const auto attempt = [&] {
    return clBuildProgram(program(), 1, &device_.handle(), build_options, nullptr, nullptr);
  };
  cl_int status = attempt();
  if (status == CL_BUILD_PROGRAM_FAILURE && capabilities().builds_collide) status = attempt();
  const cl::Error outcome(status, "clBuildProgram");
  if (outcome.err() == CL_SUCCESS) return;
  const bool has_log =
      outcome.err() == CL_BUILD_PROGRAM_FAILURE || outcome.err() == CL_INVALID_BINARY;
  fail<BuildError>(
      "{} on {}{}", describe(outcome), capabilities().info.name,
      has_log ? ". The build log:\n" + program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_.handle)
              : "");
}

void Context::require_work_group(const cl::Kernel& kernel, int size) const {
  if (size == 1) return;
  const auto most =
      static_cast<int>(kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_.handle));
  if (most < size) throw WorkGroupError(kernel.getInfo<CL_KERNEL_FUNCTION_NAME>(), size, most);
}

void Context::fit_work_groups(const std::function<void()>& plan_and_load) {
  int& largest = device_.capabilities.largest_work_group;
  for (;;) {
    try {
      return plan_and_load();
    } catch (const WorkGroupError& error) {
      if (error.largest < 1 || error.largest >= largest) throw;
      largest = error.largest;
    }
  }
}

void Context::withdraw(std::string_view algorithm, Instructions instructions, std::string reason) {
  if (instructions == Instructions::portable) {
    device_.capabilities.withdrawn.emplace(algorithm);
  } else {
    device_.capabilities.instructions.erase(instructions);
  }
  failed_trials_.push_back(std::move(reason));
}

cl::Buffer Context::allocate(std::size_t bytes) const {
  return {handle(), CL_MEM_READ_WRITE, bytes};
}

void Context::map(const cl::Buffer& buffer, std::size_t bytes, cl_map_flags access,
                  const std::function<void(std::span<std::byte>)>& use) const {
  std::unique_lock lock(queue_mutex_);
  void* memory = queue_.enqueueMapBuffer(buffer, CL_TRUE, access, 0, bytes);
  lock.unlock();
  const auto unmap = [&] {
    lock.lock();
    queue_.enqueueUnmapMemObject(buffer, memory);
  };
  try {
    use({static_cast<std::byte*>(memory), bytes});
  } catch (...) {
    unmap();
    throw;
  }
  unmap();
}

cl::CommandQueue Context::make_queue() const {
  const cl_command_queue_properties properties = profiling_ ? CL_QUEUE_PROFILING_ENABLE : 0;
  return {handle(), device_.handle, properties};
}

double seconds_of(const cl::Event& event) {
  return 1e-9 * static_cast<double>(event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                                    event.getProfilingInfo<CL_PROFILING_COMMAND_START>());
}

}  // namespace cnn
