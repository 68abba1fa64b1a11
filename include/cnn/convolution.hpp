#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "cnn/shape.hpp"
#include "cnn/window.hpp"

// What cl_mem and cl_command_queue point to, so that host users need no OpenCL headers.
struct _cl_mem;            // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
struct _cl_command_queue;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)

#pragma GCC visibility push(default)
// One convolution as a library call. docs/convolution.md is its manual.
namespace cnn::conv {

/// Of both tensors and the filter. Sums are fp32, or int32 for uint8.
enum class Type { fp32, fp16, uint8 };
/// With `any` the library picks the layout, and Convolver's reorders convert.
enum class Order { nchw, nhwc, any };
/// O is the output channel, and I the input channel within its group.
enum class FilterOrder { oihw, ohwi, hwio };
/// `same` gives an output pixel for each stride of the input, and `valid` pads nothing.
enum class PaddingRule { given, same, valid };
/// The gradient, or transposed convolution, reads the output's shape and writes the input's.
enum class Direction { forward, input_gradient };

/// With sum = bias + Σ (input - input_zero) * (weight - filter_zero), an output is
/// output_zero + sum * multiplier / 2^shift, rounded half up and clamped. It is exact.
struct FixedPoint {
  std::uint8_t input_zero = 0;
  std::uint8_t filter_zero = 0;
  std::uint8_t output_zero = 0;
  std::int32_t multiplier = 1;
  int shift = 0;
};

struct Problem {
  int batch = 1;
  Shape input;
  int outputs = 1;  ///< Channels.
  Window window;
  PaddingRule padding_rule = PaddingRule::given;
  int groups = 1;
  float low = -std::numeric_limits<float>::infinity();  ///< The clamp; for uint8, in levels.
  float high = std::numeric_limits<float>::infinity();
  Direction direction = Direction::forward;

  Type type = Type::fp32;
  FixedPoint fixed_point;  ///< For uint8.
  Order source_order = Order::nchw;
  Order result_order = Order::nchw;
  FilterOrder filter_order = FilterOrder::oihw;
};

/// Host memory of each Type. An fp16 value is given as its bits.
using Values = std::variant<std::span<const float>, std::span<const std::uint16_t>,
                            std::span<const std::uint8_t>>;
using MutableValues =
    std::variant<std::span<float>, std::span<std::uint16_t>, std::span<std::uint8_t>>;
/// One for each channel of the result, or none: int32 for uint8, and otherwise float.
using Bias = std::variant<std::span<const float>, std::span<const std::int32_t>>;

/// One way to run a problem.
struct Method {
  std::string algorithm;                ///< Empty for the usual choice.
  std::map<std::string, int> settings;  ///< Tile sizes and the like; empty for the usual ones.
};

struct Options {
  std::string device;                  ///< As for find_device().
  _cl_command_queue* queue = nullptr;  ///< The caller's own in-order queue, in place of a device.
  Method method;                       ///< Such as one that search() returned.
  /// Gives the usual choices, and takes what search() finds. If empty, the user's cache is only
  /// read.
  std::filesystem::path tuning_file;
};

/// Of the forward convolution, for one image.
Shape output_shape(const Problem& problem);

/// The device memory that a Convolver keeps between its steps. The packed filter is not counted.
std::size_t workspace_bytes(const Problem& problem, const Options& options = {});

struct Timing {
  Method method;
  double seconds = 0;  ///< For one run on device buffers, reorders included.
  std::size_t workspace_bytes = 0;
};

/// Times every algorithm that can take the problem, or the one that the options name. The fastest
/// comes first. With `tuning_seconds`, each has about that long to find its best settings.
std::vector<Timing> search(const Problem& problem, const Options& options = {},
                           double tuning_seconds = 0);

/// A problem made ready on a device: kernels built, the filter packed and uploaded.
/// One thread at a time may use it.
class Convolver {
 public:
  Convolver(const Problem& problem, Values filter, Bias bias = {}, const Options& options = {});
  Convolver(Convolver&&) noexcept;
  Convolver& operator=(Convolver&&) noexcept;
  ~Convolver();

  /// In values, for the whole batch. With Order::any they include the layout's padding.
  [[nodiscard]] std::size_t source_size() const;
  [[nodiscard]] std::size_t result_size() const;
  [[nodiscard]] std::string algorithm() const;

  /// Returns when the result is there.
  void run(Values source, MutableValues result);
  /// Copies from `order` into the source's layout, and from the result's into `order`.
  void reorder_source(Order order, Values from, MutableValues source);
  void reorder_result(Values result, Order order, MutableValues to);

  /// The same on buffers of the caller's context. These only enqueue, on the caller's queue.
  void run(_cl_mem* source, _cl_mem* result);
  void reorder_source(Order order, _cl_mem* from, _cl_mem* source);
  void reorder_result(_cl_mem* result, Order order, _cl_mem* to);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cnn::conv
#pragma GCC visibility pop
