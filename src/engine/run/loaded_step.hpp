#pragma once

#include <limits>
#include <vector>

#include "device/context.hpp"
#include "engine/run/constant_store.hpp"
#include "ops/base/recipe.hpp"

namespace cnn {

/// What an overflow flag holds until a step reports.
inline constexpr cl_int no_overflow = std::numeric_limits<cl_int>::max();

/// The buffers that a step shares with others.
struct Bindings {
  std::vector<cl::Buffer> inputs;
  cl::Buffer output;
  std::vector<cl::Buffer> scratch;
  cl::Buffer overflow_flag;
  cl_int layer_number = 0;
};

/// A recipe made ready on a device: its kernels built and its constants uploaded.
class LoadedStep {
 public:
  /// With a store, it shares the constants that have keys.
  LoadedStep(Context& context, const Recipe& recipe, ConstantStore* store = nullptr);

  /// Sets the kernels' arguments. It may be called again between batches.
  void bind(Bindings bindings);
  /// The same for buffers that it does not hold, and that must outlast its launches.
  void lend(const Bindings& bindings);

  /// With `events`, adds one for each launch.
  void enqueue(int images, std::vector<cl::Event>* events = nullptr);
  /// Launches its kernels for no images, so that a driver makes their machine code now. Only for
  /// those that then touch no buffer.
  void warm_up(const cl::Buffer& any);

  /// Of the constants that it does not share.
  [[nodiscard]] std::size_t own_bytes() const { return own_bytes_; }

 private:
  void load_pools(const Context& context, const Recipe& recipe, const ConstantStore* store);

  cl::CommandQueue queue_;
  std::vector<Launch> launches_;
  std::vector<cl::Kernel> kernels_;
  std::vector<cl::Buffer> constants_;
  cl::Buffer own_pool_;
  cl::Buffer shared_pool_;
  std::size_t own_bytes_ = 0;
  Bindings held_;
  cl_int images_ = 0;
  bool rebound_ = false;
};

/// A buffer of each size, and a null one for a size of 0.
std::vector<cl::Buffer> allocate_all(const Context& context, std::span<const std::size_t> sizes);

/// Loads several on all cores, and calls `after_each` from the thread that did it.
std::vector<LoadedStep> load_all(Context& context, std::span<const Recipe> recipes,
                                 ConstantStore* store = nullptr,
                                 const std::function<void()>& after_each = {});

}  // namespace cnn
