#pragma once

#include <optional>

#include "cnn/plan.hpp"
#include "cnn/session.hpp"
#include "engine/run/pipeline.hpp"

namespace cnn {

PlanOptions plan_options(const SessionOptions& options);

/// All that classify() needs.
struct ImageClassifier {
  ImageClassifier(Context& context, const ModelData& model, const SessionOptions& options)
      : network(context, model.logits_graph(), plan_options(options), options.progress),
        classifier(network, model.normalisation),
        pipeline(classifier) {}

  Network network;
  Classifier classifier;
  Pipeline pipeline;
};

struct Session::State {
  State(Model loaded, SessionOptions chosen);

  /// Each is set up at its first use.
  ImageClassifier& images();
  Network& tensors();

  /// The one that the session's purpose names.
  Network& network() { return options.purpose == Purpose::run ? tensors() : images().network; }
  /// With a classifier's entry and softmax, and without times.
  std::vector<PlannedStep> steps();

  Model model;
  SessionOptions options;
  Context context;
  std::optional<ImageClassifier> for_images;
  std::optional<Network> for_tensors;
};

}  // namespace cnn
