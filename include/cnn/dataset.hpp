#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cnn/images.hpp"
#include "cnn/results.hpp"
#include "cnn/tensor.hpp"

#pragma GCC visibility push(default)
namespace cnn {

class Model;
struct LabelReadings;

/// The two formats without a header: float32 as in images.bin, and CIFAR binary batches.
enum class ImageFormat { floats, cifar };

struct DatasetOptions {
  /// images.bin, CIFAR batches, arrays (.npy, .npz, idx), pictures and folders of them, in order.
  std::vector<std::filesystem::path> images;
  /// labels.bin, an array, a list or a table. It overrides the labels that the images bring.
  std::filesystem::path labels;
  std::size_t count = 0;              ///< Takes only so many images; 0 takes all.
  std::optional<ImageFormat> format;  ///< Otherwise a file's size and content decide.
  bool labelled = true;  ///< False looks for no labels, as for a model without classes.
  /// If the images get labels, it is told how, such as "labels.txt, by position".
  std::function<void(const std::string&)> on_labels_matched;
  bool skip_bad = false;  ///< A picture that cannot be read does not stop a run.
  /// Takes at most `count` images from all over the set, in place of the first. They are the same
  /// on every run.
  bool spread = false;
  bool trust_labels = false;  ///< Dataset::check_labels() then takes the labels as they are read.
  /// For tiles: a model of fixed size does not fit the pictures to it either. They get no labels.
  bool own_sizes = false;
};

/// Images that stream from files, and what those files say about them.
struct Dataset {
  std::shared_ptr<const ImageSource> images;
  /// Each image's picture file, or an empty path. Empty altogether if there are no pictures.
  std::vector<std::filesystem::path> files;
  /// One for each image, or none.
  std::vector<int> labels;
  std::vector<std::string> warnings;
  /// The other ways to read the labels, where the files leave a choice.
  std::shared_ptr<const LabelReadings> readings;

  /// Throws an InputError if the predictions show that the labels were misread: that they are in
  /// another order, say, or count from 1. Call it before finding any metric.
  void check_labels(const Results& results) const;
  /// Whether check_labels() may find what it could not from `labels` alone, so that they should
  /// not be saved without it.
  [[nodiscard]] bool labels_need_predictions() const;
  /// The fraction of predictions that match the labels, if there are labels. It checks them first.
  [[nodiscard]] std::optional<double> accuracy(const Results& results) const;
};

/// As Dataset::check_labels(), for class numbers that come from elsewhere.
void check_class_numbers(std::span<const int> labels, const Results& results);

/// The model with its open sizes, if it has any, fixed as the images have them. Throws an
/// InputError if the images differ in those.
Model sized_for_images(const DatasetOptions& options, const Model& model);

/// Opens images for `model`, whose shape they must have or, being pictures, are resized to. Where
/// it leaves its size open, each picture keeps its own.
Dataset open_dataset(const DatasetOptions& options, const Model& model);

/// Up to `count` images as Session::run() takes them: floats, normalised, and in the model's own
/// layout.
HostTensor to_tensor(const ImageSource& images, const Model& model, std::size_t first = 0,
                     std::size_t count = std::numeric_limits<std::size_t>::max());
/// The same for just so many, but bytes stay bytes wherever the device can normalise them.
HostTensor to_input(const ImageSource& images, const Model& model, std::size_t first,
                    std::size_t count);

/// The same for Tiling::run(), at the images' own height and width. It takes Tiling::model().
HostTensor to_uncut_input(const ImageSource& images, const Model& model, std::size_t first,
                          std::size_t count);

/// What to call each picture's results: its path below the folder that all share, less its
/// extension unless only that tells it from another.
std::vector<std::string> result_names(std::span<const std::filesystem::path> pictures);

/// A PNG file of one image as `model` is given it, with any normalisation undone.
std::string encode_png(const ImageSource& images, std::size_t index, const Model& model);

/// Writes the course's images.bin: float32, normalised as `model` says.
void save_images(const std::filesystem::path& path, const ImageSource& images, const Model& model);
/// Writes the course's labels.bin.
void save_labels(const std::filesystem::path& path, const std::vector<int>& labels);

}  // namespace cnn
#pragma GCC visibility pop
