#pragma once

#include "cnn/head.hpp"
#include "graph/graph.hpp"

// A head takes logits. Each of these appends the layers that make logits of another form of scores,
// and returns their result.
namespace cnn {

/// Those from which `head` gives the same probabilities again.
ValueId append_logits_of_probabilities(Graph& graph, ValueId probabilities, Head head);

/// The values that an ArgMax ranked, with all but its choice so far lowered that it is certain.
ValueId append_logits_of_class(Graph& graph, ValueId class_number);

/// 0 and the score z, whose softmax is the sigmoid of z.
ValueId append_two_classes(Graph& graph, ValueId score);

}  // namespace cnn
