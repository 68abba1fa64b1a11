#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "cnn/dataset.hpp"
#include "cnn/model.hpp"
#include "cnn/tensor_files.hpp"
#include "cnn/tiles.hpp"
#include "options.hpp"

namespace cnn::cli {

/// What `run` runs a model on: arrays or images, read a few at a time.
class Feed {
 public:
  Feed(const Options& options, const Model& model);

  /// For the arrays, or for the first image. Throws an InputError unless they suit the model.
  [[nodiscard]] Tiling tiling(const Model& model, const TileOptions& options) const;
  [[nodiscard]] std::size_t images() const { return images_; }
  /// For a model of that tiling. With `normalised`, bytes become floats on the host, and not on the
  /// device.
  [[nodiscard]] NamedTensors read(const Model& model, std::size_t first, std::size_t count,
                                  bool normalised) const;

  std::vector<std::filesystem::path> files;
  std::vector<std::string> warnings;
  Dataset dataset;  ///< Without images if it is of arrays.

 private:
  void open_arrays(const std::vector<std::string>& arguments, const Model& model);

  std::size_t images_ = 0;
  std::map<std::string, TensorReader> arrays_;
};

}  // namespace cnn::cli
