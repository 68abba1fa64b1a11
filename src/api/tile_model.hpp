#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cnn/model.hpp"
#include "cnn/tensor.hpp"
#include "graph/receptive_field.hpp"

namespace cnn {

/// A model with its inputs, at any height and width.
class ResizableModel {
 public:
  ResizableModel(const Model& model, const NamedTensors& inputs, const std::set<std::string>& only);

  /// 0 if it is open.
  [[nodiscard]] int fixed_length(MapAxis axis) const { return along(axis, model_->input_shape()); }

  /// With only the outputs that are wanted. Empty if the model does not take the size.
  [[nodiscard]] std::optional<Graph> graph_if_taken(Extent size) const;
  [[nodiscard]] Model model_at(Extent size) const;

  /// The least size that it takes, from this one on along its open axes.
  [[nodiscard]] Extent taken_from(Extent size) const;
  [[nodiscard]] Graph wanted_part(Graph graph) const;

  Extent picture;
  std::map<std::string, int> pictures;

 private:
  [[nodiscard]] std::vector<Dims> dims_at(Extent size) const;

  const Model* model_;
  const NamedTensors* inputs_;
  const std::set<std::string>* only_;
  std::vector<Dims> dims_;
};

}  // namespace cnn
