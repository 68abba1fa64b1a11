#pragma once

#include <list>
#include <optional>

#include "cnn/plan.hpp"
#include "cnn/session.hpp"
#include "engine/run/pipeline.hpp"

namespace cnn {

PlanOptions plan_options(const SessionOptions& options);
/// What a session with these options plans: the whole graph, or the part that gives logits.
Graph graph_to_plan(const ModelData& model, const SessionOptions& options);

/// All that classify() needs.
struct ImageClassifier {
  ImageClassifier(Context& context, const ModelData& model, const SessionOptions& options)
      : network(context, model.logits_graph(), plan_options(options), options.progress),
        classifier(network, model.normalisation, model.head_of_logits(), options.expected_pixels),
        pipeline(classifier) {}

  Network network;
  Classifier classifier;
  Pipeline pipeline;
};

/// A model at one input size, on a device.
struct SizedSession {
  SizedSession(Context& device, Model sized, SessionOptions chosen)
      : context(&device), model(std::move(sized)), options(std::move(chosen)) {}

  /// Each is set up at its first use.
  ImageClassifier& images();
  Network& tensors();

  /// The one that the options' purpose names.
  Network& network() { return options.purpose == Purpose::run ? tensors() : images().network; }
  /// With a classifier's entry and head, and without times.
  std::vector<PlannedStep> steps();
  [[nodiscard]] std::size_t device_bytes() const;

  Context* context;
  Model model;
  SessionOptions options;
  std::optional<ImageClassifier> for_images;
  std::optional<Network> for_tensors;
  std::vector<double> run_seconds;  ///< Of each step, in the last run().
};

struct Session::State {
  State(Model loaded, SessionOptions chosen);

  /// For inputs of these dims, and a job of so many images. It becomes the latest.
  SizedSession& sized_for(const std::vector<Dims>& dims, std::size_t images, Purpose purpose);
  SizedSession& sized_for(const ImageSource& images);
  /// Throws an InputError if an open model has met no size yet.
  SizedSession& latest();

  Model model;
  SessionOptions options;
  Context context;
  std::list<SizedSession> sizes;  ///< The latest first. A model without open sizes has one.
};

}  // namespace cnn
