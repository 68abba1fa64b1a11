#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cnn/images.hpp"
#include "engine/run/network.hpp"
#include "graph/model_data.hpp"
#include "ops/layers/softmax.hpp"

namespace cnn {

/// The stages around a network of one input and one output that make it classify images: an entry
/// that normalises pixels, and the head. Both run on the device.
class Classifier {
 public:
  Classifier(Network& network, Normalisation normalisation, Head head = Head::softmax,
             std::optional<PixelType> expected = {});

  /// The entry for each PixelType, then the head.
  static std::vector<Recipe> recipes_around(const Plan& plan, const Normalisation& normalisation,
                                            Head head);

  /// Enqueues every stage for planar `images`. The outcome is in results().
  void enqueue(const cl::Buffer& pixels, PixelType type, int images,
               Network::Events* events = nullptr);
  /// Only fills the network's input, from at most a batch of `source`.
  void feed(const ImageSource& source, std::size_t first, int images);

  [[nodiscard]] Network& network() const { return *network_; }
  [[nodiscard]] Shape image_shape() const { return network_->fused().graph.shape_of(0); }
  [[nodiscard]] const cl::Buffer& results() const { return results_; }
  [[nodiscard]] ResultWords result_words() const;
  /// "input", the network's steps, then "softmax".
  [[nodiscard]] std::vector<std::string> stage_names() const;

  /// Throws an InputError unless the images have the network's shape.
  void require_shape_of(const ImageSource& source) const;

 private:
  void load(const std::vector<std::size_t>& stages);
  LoadedStep& entry_from(const cl::Buffer& pixels, PixelType type);

  Network* network_;
  cl::Buffer results_;
  Normalisation normalisation_;
  Head head_;
  std::map<std::size_t, LoadedStep> stages_;  ///< By their place in recipes_around().
};

}  // namespace cnn
