#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "device/capabilities.hpp"
#include "graph/graph.hpp"
#include "ops/base/recipe.hpp"
#include "ops/base/tensor.hpp"

namespace cnn {

/// One fused layer to be run on one device. Its tensors' layouts count only in prepare().
struct Task {
  Capabilities device;
  Layer layer;
  std::vector<Tensor> inputs;
  Tensor output;

  [[nodiscard]] const Tensor& input() const { return inputs.front(); }
  [[nodiscard]] int batch() const { return output.images; }
  [[nodiscard]] bool is_integer() const { return input().element == Element::u8; }
  /// Null for any other operation.
  [[nodiscard]] const Convolution* convolution() const {
    return std::get_if<Convolution>(&layer.operation);
  }
};

/// Tile sizes and the like. Each reaches the kernel as a macro of the same name in capitals.
using Settings = std::map<std::string, int>;
/// The values that the tuner may give each setting.
using SearchSpace = std::map<std::string, std::vector<int>>;

/// Such as "rows=6 vectors=4".
std::string to_string(const Settings& settings);

/// One of several consecutive layers that run as one launch.
struct Link {
  Task task;
  Settings settings;
  std::vector<int> inputs;  ///< Which of the chain's buffers hold them, and the output.
  int output = 0;
};

/// One way to run some kinds of layer. All but objection() are asked only of tasks that it takes.
class Algorithm {
 public:
  virtual ~Algorithm() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  /// Why it cannot run the task; empty if it can.
  [[nodiscard]] virtual std::string objection(const Task& task) const = 0;
  /// The rule of thumb: false leaves the task to an algorithm further down the list.
  [[nodiscard]] virtual bool suits(const Task& /*task*/) const { return true; }

  /// The layouts that it can take for one input, and give its output; the best first.
  [[nodiscard]] virtual std::vector<Layout> reads(const Task& /*task*/, int /*input*/) const {
    return {channels_last};
  }
  [[nodiscard]] virtual std::vector<Layout> writes(const Task& /*task*/) const {
    return {channels_last};
  }

  /// Sound settings for an untuned device.
  [[nodiscard]] virtual Settings guess(const Task& /*task*/) const { return {}; }
  [[nodiscard]] virtual SearchSpace search_space(const Task& /*task*/) const { return {}; }
  /// Whether values from the search space work together.
  [[nodiscard]] virtual bool allows(const Task& /*task*/, const Settings& /*settings*/) const {
    return true;
  }

  /// How many times the rounding error of a plain fp32 sum it may make.
  [[nodiscard]] virtual double error_growth() const { return 1; }

  [[nodiscard]] virtual Recipe prepare(const Task& task, const Settings& settings) const = 0;

  /// Whether the task is so short that it should share a launch with its neighbours.
  [[nodiscard]] virtual bool chains(const Task& /*task*/, const Settings& /*settings*/) const {
    return false;
  }
  /// The recipe's inputs are the chain's buffers.
  [[nodiscard]] virtual Recipe prepare_chain(std::span<const Link> /*links*/) const { return {}; }

  /// Whether settings from anywhere, such as a file, are valid for the task.
  [[nodiscard]] bool accepts(const Task& task, const Settings& settings) const;
};

/// In the order in which an untuned plan considers them.
std::span<const Algorithm* const> all_algorithms();
/// Null if there is none of that name.
const Algorithm* find_algorithm(std::string_view name);

}  // namespace cnn
