#include "ops/algorithms.hpp"
#include "ops/convolution.hpp"

namespace cnn {
namespace {

class GeneralConvolution final : public Algorithm {
  std::string_view name() const override { return "general_convolution"; }

  std::string objection(const Task& task) const override {
    return task.convolution() == nullptr ? "it runs only convolutions" : "";
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const int groups = task.convolution()->groups;
    const int group_inputs = task.input().shape.channels / groups;
    Recipe recipe{convolution_source(task, settings)
                      .define("GROUP_INPUTS", group_inputs)
                      .define("GROUP_OUTPUTS", task.convolution()->outputs / groups)
                      .text_of("general_convolution.cl")};
    const auto terms = recipe.add(channel_terms(task));
    const auto weights =
        recipe.add(weights_in_panels(task, task.output.stored_channels(), group_inputs));
    recipe.launches = {launch_over(task.device, "convolve", vectors_of(task.device, task.output),
                                   convolution_arguments(task, terms, {weights}))};
    return recipe;
  }
};

}  // namespace

const Algorithm& general_convolution() {
  static const GeneralConvolution algorithm;
  return algorithm;
}

}  // namespace cnn
