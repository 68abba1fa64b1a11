#pragma once

#include <cstddef>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>

#include "device/discovery.hpp"
#include "device/disk_cache.hpp"
#include "device/host_memory.hpp"

namespace cnn {

/// A program did not compile.
class BuildError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A kernel's own limit on work-groups, which is known only once it is built, is too low.
class WorkGroupError : public BuildError {
 public:
  WorkGroupError(const std::string& kernel, int wanted, int most);

  int largest;
};

/// An open device: its context, its in-order compute queue and the programs built for it.
class Context {
 public:
  /// With a token, it builds at a low priority, and throws in place of building once it is stopped.
  explicit Context(Device device, bool profiling = false, std::stop_token stop = {});
  /// Works on a caller's in-order queue, and in its context.
  explicit Context(const cl::CommandQueue& queue);

  /// Builds `source`, once, or loads what an earlier run built. Throws a BuildError with the build
  /// log. Safe from several threads.
  cl::Program program(const std::string& source);
  [[nodiscard]] bool keeps_binaries() const {
    return capabilities().binaries_save_time && binaries_.is_on();
  }
  [[nodiscard]] bool has_binary_of(std::string_view source) const {
    return binaries_.holds(identity().append(source));
  }

  /// Frees the programs that no kernel holds, once their kernels are gone.
  void forget_programs() {
    const std::scoped_lock lock(programs_mutex_);
    programs_.clear();
  }

  /// Throws a WorkGroupError unless the kernel can run in work-groups of that size.
  void require_work_group(const cl::Kernel& kernel, int size) const;
  /// Calls `plan_and_load`, and again with a lower largest work-group after each WorkGroupError.
  void fit_work_groups(const std::function<void()>& plan_and_load);

  [[nodiscard]] cl::Buffer allocate(std::size_t bytes) const;
  /// Lets `use` see the first `bytes` of `buffer` in host memory, once the queue has drained.
  /// Safe from several threads.
  void map(const cl::Buffer& buffer, std::size_t bytes, cl_map_flags access,
           const std::function<void(std::span<std::byte>)>& use) const;
  [[nodiscard]] cl::CommandQueue make_queue() const;

  [[nodiscard]] const cl::Context& handle() const { return memory_->context(); }
  [[nodiscard]] const std::shared_ptr<DeviceMemory>& memory() const { return memory_; }
  [[nodiscard]] const cl::CommandQueue& queue() const { return queue_; }
  [[nodiscard]] const std::stop_token& stop_token() const { return stop_; }
  /// From now on a caller waits for its builds.
  void leave_background() { stop_ = {}; }
  [[nodiscard]] bool profiling() const { return profiling_; }
  [[nodiscard]] const Capabilities& capabilities() const { return device_.capabilities; }
  /// What a built program, or a verdict on one, holds for: this release, device and driver.
  [[nodiscard]] std::string identity() const;

  /// For a kernel that the driver does not run correctly. Its vendor's instructions go, if it has
  /// any, and otherwise its algorithm.
  void withdraw(std::string_view algorithm, Instructions instructions, std::string reason);
  [[nodiscard]] const std::vector<std::string>& failed_trials() const { return failed_trials_; }

 private:
  [[nodiscard]] cl::Program compile(const std::string& source) const;
  [[nodiscard]] cl::Program compile_or_load(const std::string& source) const;
  [[nodiscard]] cl::Program from_binary(std::string_view binary) const;
  [[nodiscard]] std::string binary_of(const cl::Program& program) const;
  void build(const cl::Program& program) const;

  Device device_;
  bool profiling_;
  std::stop_token stop_;
  std::shared_ptr<DeviceMemory> memory_;
  cl::CommandQueue queue_;
  /// PoCL's basic device deadlocks when two threads enqueue at once.
  mutable std::mutex queue_mutex_;
  std::vector<std::string> failed_trials_;
  DiskCache binaries_ = DiskCache::named("programs");
  std::mutex programs_mutex_;
  std::map<std::string, std::shared_future<cl::Program>> programs_;
};

/// How long a finished command ran, on a context that is profiling.
double seconds_of(const cl::Event& event);

}  // namespace cnn
