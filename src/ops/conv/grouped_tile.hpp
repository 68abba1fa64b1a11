#pragma once

#include <string_view>

#include "ops/conv/convolution.hpp"

namespace cnn {

/// What the algorithms on the tiles of cl/conv/grouped_tile.h share.
class GroupedTile : public Algorithm {
 public:
  [[nodiscard]] std::string obstacle(const Task& task) const override;
  [[nodiscard]] Settings guess(const Task& task) const override;
  [[nodiscard]] SearchSpace search_space(const Task& task) const override;
  [[nodiscard]] bool allows(const Task& task, const Settings& settings) const override;

 protected:
  /// Runs the kernel file of the algorithm's name. `source` is a convolution_source().
  [[nodiscard]] Recipe tiled_recipe(const Task& task, const Settings& settings, Source source,
                                    Constant parameters, Constant weights) const;

  static int group_inputs(const Task& task) {
    return task.input().shape.channels / task.convolution()->groups;
  }
};

}  // namespace cnn
