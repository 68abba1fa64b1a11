#include "ops/base/algorithms.hpp"
#include "ops/conv/grouped_tile.hpp"

namespace cnn {
namespace {

class GeneralConvolution final : public GroupedTile {
  std::string_view name() const override { return "general_convolution"; }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    return tiled_recipe(task, settings, convolution_source(task, settings),
                        channel_parameters(task),
                        weights_in_panels(task, vector_width(task.device), group_inputs(task)));
  }
};

}  // namespace

const Algorithm& general_convolution() {
  static const GeneralConvolution algorithm;
  return algorithm;
}

}  // namespace cnn
