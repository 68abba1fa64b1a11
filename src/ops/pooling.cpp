#include "ops/algorithms.hpp"
#include "ops/source.hpp"

namespace cnn {
namespace {

class PoolingAlgorithm final : public Algorithm {
  std::string_view name() const override { return "pooling"; }

  std::string objection(const Task& task) const override {
    return std::holds_alternative<Pooling>(task.layer.operation) ? "" : "it runs only pools";
  }

  Recipe prepare(const Task& task, const Settings& /*settings*/) const override {
    using namespace argument;
    const auto& pool = std::get<Pooling>(task.layer.operation);
    return {
        .source = Source(task.device)
                      .define("INPUT", task.input())
                      .define("OUTPUT", task.output)
                      .define("WINDOW", pool.window)
                      .define("AVERAGE", pool.kind == Pooling::Kind::average)
                      .define("LOW", task.layer.clamp.low)
                      .define("HIGH", task.layer.clamp.high)
                      .text_of("pooling.cl"),
        .launches = {launch_over(task.device, "pool", vectors_of(task.device, task.output),
                                 {Input{}, Output{}, OverflowFlag{}, StepNumber{}, ImageCount{}})}};
  }
};

}  // namespace

const Algorithm& pooling() {
  static const PoolingAlgorithm algorithm;
  return algorithm;
}

}  // namespace cnn
