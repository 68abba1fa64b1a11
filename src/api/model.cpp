#include "cnn/model.hpp"

#include "graph/check.hpp"
#include "graph/graph.hpp"

namespace cnn {

Model::Model(Graph graph) : graph_(std::make_shared<const Graph>(std::move(graph))) {
  check_complete(*graph_);
}

Shape Model::input_shape() const { return graph_->input; }

const std::vector<std::string>& Model::class_names() const { return graph_->class_names; }

}  // namespace cnn
