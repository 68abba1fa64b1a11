#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "cnn/shape.hpp"

namespace cnn {

struct Graph;

/// A network with its weights. Immutable, and cheap to copy.
class Model {
 public:
  explicit Model(Graph graph);

  [[nodiscard]] Shape input_shape() const;
  [[nodiscard]] const std::vector<std::string>& class_names() const;

  /// For the library's own use.
  [[nodiscard]] const Graph& graph() const { return *graph_; }

 private:
  std::shared_ptr<const Graph> graph_;
};

}  // namespace cnn
