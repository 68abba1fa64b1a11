#include "ops/base/algorithms.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

Recipe prepare_resample(const Task& task, const Resample& resample) {
  Recipe recipe = simple_recipe(task, "resample",
                                simple_source(task)
                                    .define("ROW_TAPS", resample.rows.taps)
                                    .define("COLUMN_TAPS", resample.columns.taps));
  const auto starts = [](const Resample::Axis& axis) {
    return share({axis.starts.begin(), axis.starts.end()});
  };
  std::vector<Argument>& arguments = recipe.launches.front().arguments;
  arguments.emplace_back(
      recipe.add(float_constant({starts(resample.rows), starts(resample.columns)})));
  arguments.emplace_back(recipe.add(float_constant({resample.weights})));
  return recipe;
}

}  // namespace

const Algorithm& resample_layer() {
  static const SimpleLayer<Resample> algorithm("resample", prepare_resample);
  return algorithm;
}

}  // namespace cnn
