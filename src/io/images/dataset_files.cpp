#include "io/images/dataset_files.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "io/file/npy.hpp"
#include "io/images/joined_images.hpp"
#include "io/images/picture_folder.hpp"
#include "io/images/picture_format.hpp"
#include "io/images/pictures.hpp"
#include "io/images/raw_images.hpp"
#include "io/labels/labels.hpp"

namespace cnn {
namespace {

namespace fs = std::filesystem;

/// Gathers images path by path, with the labels that batches and class folders give them.
class Collector {
 public:
  Collector(const DatasetOptions& options, const Shape& shape, const ClassIndex& classes,
            const Preparation& preparation)
      : options_(&options), shape_(shape), classes_(&classes), preparation_(preparation) {}

  void add(const fs::path& path) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) {
      add_folder(path);
    } else if (InputFile file(path); is_picture(file)) {
      add_picture(path);
    } else {
      add_packed(std::move(file));
    }
  }

  Dataset finish() && {
    close_run_of_pictures();
    const std::size_t count = options_->count == 0 ? size_ : options_->count;
    if (count > size_) {
      fail("{}{}: expected at least {} images, found {}", options_->images.front().string(),
           options_->images.size() > 1 ? " and the rest" : "", count, size_);
    }
    dataset_.images = std::make_shared<JoinedImages>(std::move(parts_), count);
    if (!dataset_.files.empty()) dataset_.files.resize(count);
    dataset_.labels = options_->labels.empty()
                          ? own_labels(count)
                          : read_labels(options_->labels, *classes_, count, dataset_.files);
    return std::move(dataset_);
  }

 private:
  void add_folder(const fs::path& folder) {
    const auto [pictures, strays] = list_pictures(folder);
    if (pictures.empty()) {
      fail("{}: it holds no {} pictures{}", folder.string(), readable_pictures,
           note_on_unread_pictures(strays));
    }
    for (const fs::path& picture : pictures) add_picture(picture);
    if (options_->labelled && options_->labels.empty() && !any_labelled_ &&
        pictures.front().parent_path() != pictures.back().parent_path()) {
      dataset_.warnings.push_back(fmt::format(
          "there is no accuracy, since no sub-folder of {} is named after a class of the model",
          folder.string()));
    }
    if (!strays.empty()) {
      dataset_.warnings.push_back(
          fmt::format("passed over {} file(s) that are not {}, such as {}{}", strays.size(),
                      readable_pictures, strays.front().string(), note_on_unread_pictures(strays)));
    }
  }

  void add_picture(const fs::path& path) {
    note_type(path, PixelType::uint8);
    run_of_pictures_.push_back(path);
    dataset_.files.resize(size_);
    dataset_.files.push_back(path);
    if (options_->labels.empty()) {
      const fs::path folder = fs::absolute(path).lexically_normal().parent_path();
      note_label(classes_->find(folder.filename().string()), path);
    }
    ++size_;
  }

  void add_packed(InputFile file) {
    close_run_of_pictures();
    const fs::path path = file.path();
    const Packing packing =
        is_npy(file) ? npy_packing(file, shape_) : raw_packing(file, shape_, options_->format);
    if (packing.label_bytes == 0) {
      note_label(std::nullopt, path);
    } else {
      for (const int label : read_cifar_labels(file)) {
        note_label(std::cmp_less(label, classes_->size()) ? std::optional(label) : std::nullopt,
                   path);
      }
    }
    const auto& part =
        parts_.emplace_back(std::make_unique<PackedImages>(std::move(file), packing));
    if (part->size() == 0) fail("{}: it holds no images", path.string());
    note_type(path, part->pixel_type());
    size_ += part->size();
  }

  /// Pictures that follow one another share a source, so that they are decoded side by side.
  void close_run_of_pictures() {
    if (run_of_pictures_.empty()) return;
    parts_.push_back(
        std::make_unique<Pictures>(std::exchange(run_of_pictures_, {}), shape_, preparation_));
  }

  void note_type(const fs::path& path, PixelType type) {
    if (size_ != 0 && type != type_) {
      fail("{}: bytes and normalised floats cannot share a run, and {} holds the other kind",
           path.string(), options_->images.front().string());
    }
    type_ = type;
  }

  void note_label(std::optional<int> label, const fs::path& path) {
    any_labelled_ |= label.has_value();
    if (!first_unlabelled_.empty()) return;
    if (label) {
      leading_labels_.push_back(*label);
    } else {
      first_unlabelled_ = path;
    }
  }

  std::vector<int> own_labels(std::size_t count) {
    if (leading_labels_.size() >= count) {
      leading_labels_.resize(count);
      return std::move(leading_labels_);
    }
    if (any_labelled_) {
      dataset_.warnings.push_back(
          fmt::format("there is no accuracy, since {} is not labelled with a class of the model",
                      first_unlabelled_.string()));
    }
    return {};
  }

  const DatasetOptions* options_;
  Shape shape_;
  const ClassIndex* classes_;
  Preparation preparation_;

  Dataset dataset_;
  std::vector<std::unique_ptr<ImageSource>> parts_;
  std::vector<fs::path> run_of_pictures_;
  std::size_t size_ = 0;
  PixelType type_ = PixelType::uint8;

  std::vector<int> leading_labels_;  ///< Up to the first image that has none.
  fs::path first_unlabelled_;
  bool any_labelled_ = false;
};

}  // namespace

std::optional<double> Dataset::accuracy(const Results& results) const {
  if (labels.empty()) return std::nullopt;
  if (results.predictions.size() != labels.size()) {
    fail("there are {} predictions for {} labels", results.predictions.size(), labels.size());
  }
  double correct = 0;
  for (std::size_t image = 0; image < labels.size(); ++image) {
    if (results.predictions[image].label == labels[image]) ++correct;
  }
  return correct / static_cast<double>(labels.size());
}

Dataset read_dataset(const DatasetOptions& options, const Shape& shape, const ClassIndex& classes,
                     const Preparation& preparation) {
  if (options.images.empty()) fail("no images were named");
  Collector collector(options, shape, classes, preparation);
  for (const fs::path& path : options.images) collector.add(path);
  return std::move(collector).finish();
}

}  // namespace cnn
