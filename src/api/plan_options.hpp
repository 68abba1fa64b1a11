#pragma once

#include "cnn/session.hpp"
#include "engine/plan/planner.hpp"
#include "graph/model_data.hpp"

namespace cnn {

PlanOptions plan_options(const SessionOptions& options);
/// What a session with these options plans: the whole graph, or the part that gives logits.
Graph graph_to_plan(const ModelData& model, const SessionOptions& options);

}  // namespace cnn
