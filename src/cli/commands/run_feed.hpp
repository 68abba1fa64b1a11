#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "cnn/dataset.hpp"
#include "cnn/model.hpp"
#include "cnn/tensor_files.hpp"
#include "options.hpp"
#include "output/json.hpp"
#include "output/table.hpp"

namespace cnn::cli {

/// What `run` runs a model on: arrays or images, read a few at a time.
class Feed {
 public:
  /// With --images, the model has their size.
  Feed(const Options& options, const Model& model);

  /// The model with its open sizes fixed. Throws an InputError unless the arrays suit it.
  [[nodiscard]] Model sized(const Model& model) const;
  [[nodiscard]] std::size_t images() const { return images_; }
  /// With `normalised`, bytes become floats on the host, and not on the device.
  [[nodiscard]] NamedTensors read(std::size_t first, std::size_t count, bool normalised) const;

  std::vector<std::filesystem::path> files;
  std::vector<std::string> warnings;
  Json preparation = Json::object();  ///< Of images, as in the main job's summary.
  std::vector<Row> preparation_rows;

 private:
  void open_arrays(const std::vector<std::string>& arguments);

  Model model_;
  std::size_t images_ = 0;
  std::shared_ptr<const ImageSource> source_;
  std::map<std::string, TensorReader> arrays_;
};

}  // namespace cnn::cli
