#include "ops/algorithms.hpp"
#include "ops/source.hpp"

namespace cnn {
namespace {

class AddAlgorithm final : public Algorithm {
  std::string_view name() const override { return "add"; }

  std::string objection(const Task& task) const override {
    return std::holds_alternative<Add>(task.layer.operation) ? "" : "it runs only sums";
  }

  Recipe prepare(const Task& task, const Settings& /*settings*/) const override {
    using namespace argument;
    return {.source = Source(task.device)
                          .define("LEFT", task.inputs[0])
                          .define("RIGHT", task.inputs[1])
                          .define("OUTPUT", task.output)
                          .define("LOW", task.layer.clamp.low)
                          .define("HIGH", task.layer.clamp.high)
                          .text_of("add.cl"),
            .launches = {launch_over(
                task.device, "add", vectors_of(task.device, task.output),
                {Input{0}, Input{1}, Output{}, OverflowFlag{}, StepNumber{}, ImageCount{}})}};
  }
};

}  // namespace

const Algorithm& add() {
  static const AddAlgorithm algorithm;
  return algorithm;
}

}  // namespace cnn
