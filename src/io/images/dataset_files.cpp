#include "io/images/dataset_files.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/fail.hpp"
#include "io/file/npy.hpp"
#include "io/images/joined_images.hpp"
#include "io/images/picture_folder.hpp"
#include "io/images/picture_format.hpp"
#include "io/images/pictures.hpp"
#include "io/images/raw_images.hpp"
#include "io/labels/label_check.hpp"
#include "io/labels/labels.hpp"
#include "io/labels/own_labels.hpp"

namespace cnn {
namespace {

namespace fs = std::filesystem;

/// Gathers images path by path, with the labels that batches and class folders give them.
class Collector {
 public:
  Collector(const DatasetOptions& options, const Shape& shape, const ClassIndex& classes,
            const Preparation& preparation)
      : options_(&options),
        shape_(shape),
        classes_(&classes),
        preparation_(preparation),
        own_labels_(classes) {}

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
    std::size_t count = options_->count == 0 ? size_ : options_->count;
    if (options_->spread) count = std::min(count, size_);
    if (count > size_) {
      fail("{}{}: expected at least {} images, found {}", options_->images.front().string(),
           options_->images.size() > 1 ? " and the rest" : "", count, size_);
    }
    dataset_.images = std::make_shared<JoinedImages>(std::move(parts_), count);
    if (!dataset_.files.empty()) dataset_.files.resize(size_);
    if (options_->labelled || !options_->labels.empty()) find_labels();
    if (!dataset_.files.empty()) dataset_.files.resize(count);
    return std::move(dataset_);
  }

 private:
  void find_labels() {
    const LabelledImages images{size_, options_->count, dataset_.files};
    MatchedLabels matched = options_->labels.empty()
                                ? own_labels_.match(images)
                                : read_labels(options_->labels, *classes_, images);
    dataset_.labels = std::move(matched.labels);
    std::ranges::move(matched.warnings, std::back_inserter(dataset_.warnings));
    if (options_->on_labels_matched && !dataset_.labels.empty())
      options_->on_labels_matched(matched.how);
  }

  void add_folder(const fs::path& folder) {
    const auto [pictures, strays] = list_pictures(folder);
    if (pictures.empty()) {
      fail("{}: it holds no {} pictures{}", folder.string(), readable_pictures,
           note_on_unread_pictures(strays));
    }
    for (const fs::path& picture : pictures) add_picture(picture);
    if (pictures.front().parent_path() != pictures.back().parent_path())
      own_labels_.note_sub_folders(folder);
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
    ++size_;
  }

  void add_packed(InputFile file) {
    close_run_of_pictures();
    const fs::path path = file.path();
    const Packing packing =
        is_npy(file) ? npy_packing(file, shape_) : raw_packing(file, shape_, options_->format);
    own_labels_.add_file(path, size_,
                         packing.label_bytes == 0
                             ? RecordLabels()
                             : read_cifar_labels(file, packing, classes_->size()));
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

  const DatasetOptions* options_;
  Shape shape_;
  const ClassIndex* classes_;
  Preparation preparation_;

  Dataset dataset_;
  std::vector<std::unique_ptr<ImageSource>> parts_;
  std::vector<fs::path> run_of_pictures_;
  std::size_t size_ = 0;
  PixelType type_ = PixelType::uint8;
  OwnLabels own_labels_;
};

}  // namespace

void Dataset::check_labels(const Results& results) const {
  if (!labels.empty()) weigh_readings(labels, readings ? *readings : LabelReadings(), results);
}

void check_class_numbers(std::span<const int> labels, const Results& results) {
  weigh_readings(labels, {.how = "class numbers", .order_is_assumed = true}, results);
}

std::optional<double> Dataset::accuracy(const Results& results) const {
  if (labels.empty()) return std::nullopt;
  check_labels(results);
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
