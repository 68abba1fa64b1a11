#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "device/context.hpp"
#include "engine/run/dispatcher.hpp"

// What a Runner is given to do.
namespace cnn {

/// For each step, the events of its launches.
using StepEvents = std::vector<std::vector<cl::Event>>;

/// What a device does with one part of a call.
class DeviceWork {
 public:
  virtual ~DeviceWork() = default;

  /// On the context's queue. With `events`, adds a list for each step.
  virtual void enqueue(std::span<const cl::Buffer> inputs, std::span<const cl::Buffer> outputs,
                       int images, StepEvents* events) const = 0;
  /// Null if nothing is stored in fp16.
  [[nodiscard]] virtual cl::Buffer overflow_flag() const = 0;
  /// Throws the InputError for a flag that was found to hold `layer`.
  [[noreturn]] virtual void fail_for_overflow(int layer, Batch part) const = 0;
  [[nodiscard]] virtual int launches() const { return 1; }
};

/// One input or output of a call. To the device, its images lie one after another. Just one of
/// `memory`, `buffer` and `copy` is set.
struct Transfer {
  std::size_t image_bytes = 0;
  std::byte* memory = nullptr;  ///< If they lie so where the device reaches them.
  cl::Buffer buffer;            ///< If they lie so on the device.
  /// Fills the staged bytes of an input, or takes those of an output, from `offset` in the whole.
  /// Several threads call it at once.
  std::function<void(std::size_t offset, std::span<std::byte> staged)> copy;
  std::size_t grain = 64;  ///< What `copy` is given starts at a multiple of this within a part.
};

/// A part that has ended well.
struct FinishedPart {
  Batch batch;
  double seconds_in_flight = 0;
  std::vector<cl::Event> uploads;
  StepEvents launches;  ///< Only if the context is profiling, for certain.
  std::vector<cl::Event> downloads;
};

struct Call {
  const DeviceWork* work = nullptr;
  std::vector<Transfer> inputs;
  std::vector<Transfer> outputs;
  std::size_t images = 1;
  int batch = 1;  ///< The most images in a part.
  /// If several devices share the images: the next ones for this device, or none.
  std::function<Batch(int most)> claim;
  /// Called on the caller's thread, in order. It may throw to end the call.
  std::function<void(const FinishedPart&)> on_part;
};

}  // namespace cnn
