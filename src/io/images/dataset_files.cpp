#include "io/images/dataset_files.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <utility>

#include "core/fail.hpp"
#include "io/file/archives.hpp"
#include "io/images/joined_images.hpp"
#include "io/images/picture_folder.hpp"
#include "io/images/picture_format.hpp"
#include "io/images/pictures.hpp"
#include "io/images/raw_images.hpp"
#include "io/labels/labels.hpp"
#include "io/labels/own_labels.hpp"

namespace cnn {
namespace {

namespace fs = std::filesystem;

/// One image from each of `count` equal stretches, so that a sorted set gives each class its share.
/// Its place there is drawn, or a set whose classes take turns could give only one of them.
std::vector<std::size_t> spread_sample(std::size_t total, std::size_t count) {
  std::mt19937_64 random;
  std::vector<std::size_t> places(count);
  for (std::size_t stretch = 0; stretch < count; ++stretch) {
    const std::size_t first = stretch * total / count;
    places[stretch] = first + random() % ((stretch + 1) * total / count - first);
  }
  return places;
}

/// Gathers images path by path, with the labels that they bring.
class Collector {
 public:
  Collector(const DatasetOptions& options, const Shape& shape, const ClassIndex& classes,
            Preparation preparation)
      : options_(&options),
        shape_(shape),
        classes_(&classes),
        preparation_(std::move(preparation)) {}

  void add(const fs::path& path) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) {
      add_folder(path);
    } else if (InputFile file = unpack_images(path); is_picture(file)) {
      add_picture(path);
    } else {
      add_packed(path, std::move(file));
    }
  }

  Dataset finish() && {
    const std::size_t count = options_->count == 0 ? size_ : options_->count;
    if (count > size_ && !options_->spread) {
      fail("{}{}: expected at least {} images, found {}", options_->images.front().string(),
           options_->images.size() > 1 ? " and the rest" : "", count, size_);
    }
    const std::vector<std::size_t> places =
        options_->spread ? spread_sample(size_, std::min(count, size_)) : places_from(0, count);
    if (!files_.empty()) files_.resize(size_);
    if (options_->labelled || !options_->labels.empty()) find_labels(places);
    take_images(places);
    return std::move(dataset_);
  }

 private:
  void find_labels(const std::vector<std::size_t>& places) {
    const LabelledImages images{size_, options_->spread ? 0 : options_->count, files_, raw_floats_};
    LabelReadings matched = options_->labels.empty()
                                ? own_labels(images.wanted())
                                : read_labels(unpack_labels(options_->labels), *classes_, images);
    if (matched.labels.empty()) {
      if (divided_folder_.empty()) return;
      dataset_.warnings.push_back(fmt::format(
          "there is no accuracy, since no sub-folder of {} is named after a class of the model",
          divided_folder_.string()));
      return;
    }
    if (options_->spread) matched = readings_at(matched, places);
    if (options_->on_labels_matched) options_->on_labels_matched(matched.how);
    dataset_.labels = matched.labels;
    if (!options_->trust_labels)
      dataset_.readings = std::make_shared<LabelReadings>(std::move(matched));
  }

  /// None if no image has a label, or if some pictures that were named one by one have none.
  LabelReadings own_labels(std::size_t wanted) {
    const bool is_a_set = has_folder_ || !own_labels_.all.labels.empty();
    own_labels_.add_pictures(files_, tables_, *classes_);
    if (std::ranges::none_of(own_labels_.all.labels, [](int label) { return label >= 0; }))
      return {};
    LabelReadings found = readings_at(own_labels_.all, places_from(0, wanted));
    const std::size_t gap = std::ranges::find(found.labels, -1) - found.labels.begin();
    if (gap == wanted) return found;
    if (!is_a_set) return {};
    fail(Missing::labels, "{} is not labelled with a class of the model, though other images are",
         name_of(gap));
  }

  [[nodiscard]] std::string name_of(std::size_t image) const {
    if (!files_.empty() && !files_[image].empty()) return files_[image].string();
    const auto& [first, source] = *std::prev(packed_.upper_bound(image));
    return fmt::format("image {} of {}", image - first, source->name());
  }

  void take_images(const std::vector<std::size_t>& places) {
    auto images = std::make_shared<JoinedImages>();
    // Pictures that follow one another share a source, so that they are decoded side by side.
    std::vector<fs::path> pictures;
    const auto close_run_of_pictures = [&] {
      if (const std::size_t count = pictures.size(); count > 0) {
        images->add(std::make_shared<Pictures>(std::exchange(pictures, {}), shape_, preparation_,
                                               options_->skip_bad),
                    0, count);
      }
    };
    for (const std::size_t place : places) {
      if (!files_.empty()) dataset_.files.push_back(files_[place]);
      if (!files_.empty() && !files_[place].empty()) {
        pictures.push_back(files_[place]);
        continue;
      }
      close_run_of_pictures();
      const auto& [first, source] = *std::prev(packed_.upper_bound(place));
      images->add(source, place - first, 1);
    }
    close_run_of_pictures();
    dataset_.images = std::move(images);
  }

  void add_folder(const fs::path& folder) {
    auto [pictures, strays] = list_pictures(folder);
    if (pictures.empty()) fail("{}: it holds no pictures", folder.string());
    for (const fs::path& picture : pictures) add_picture(picture);
    if (pictures.front().parent_path() != pictures.back().parent_path()) divided_folder_ = folder;
    has_folder_ = true;
    std::erase_if(strays, [&](const fs::path& stray) {
      const bool table = stray.filename() == "metadata.csv" || stray.filename() == "metadata.jsonl";
      if (table) tables_.push_back(stray);
      return table || stray == options_->labels;
    });
    if (!strays.empty()) {
      dataset_.warnings.push_back(
          fmt::format("passed over {} file(s) that are not pictures, such as {}", strays.size(),
                      strays.front().string()));
    }
  }

  void add_picture(const fs::path& path) {
    note_type(path, PixelType::uint8);
    files_.resize(size_);
    files_.push_back(path);
    ++size_;
  }

  void add_packed(const fs::path& path, InputFile file) {
    const std::optional<NpyHeader> array = find_array(file);
    const Packing packing =
        array ? array_packing(file, *array, shape_) : raw_packing(file, shape_, options_->format);
    raw_floats_ = !array && packing.label_bytes == 0 && options_->images.size() == 1;
    const bool own = options_->labelled && options_->labels.empty();
    LabelReadings labels;
    if (packing.label_bytes != 0) labels = read_cifar_labels(file, packing, classes_->size());
    const auto part = std::make_shared<PackedImages>(std::move(file), packing);
    if (part->size() == 0) fail("{}: it holds no images", path.string());
    if (const auto beside = own && array ? unpack_labels_of(path) : std::nullopt)
      labels = read_labels(*beside, *classes_, {part->size()});
    own_labels_.add(places_from(size_, labels.labels.size()), labels);
    note_type(path, part->pixel_type());
    packed_.emplace(size_, part);
    size_ += part->size();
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
  std::vector<fs::path> files_;  ///< As Dataset::files, for all the images.
  std::map<std::size_t, std::shared_ptr<const PackedImages>> packed_;  ///< By their first image.
  std::size_t size_ = 0;
  PixelType type_ = PixelType::uint8;
  bool raw_floats_ = false;
  OwnLabels own_labels_;
  std::vector<fs::path> tables_;  ///< Those of Hugging Face's image folders.
  bool has_folder_ = false;
  fs::path divided_folder_;  ///< One with sub-folders is probably meant to give labels.
};

}  // namespace

void Dataset::check_labels(const Results& results) const {
  if (!labels.empty()) weigh_readings(labels, readings ? *readings : LabelReadings(), results);
}

bool Dataset::labels_need_predictions() const {
  const auto differs = [&](const RivalReading& rival) {
    return std::ranges::mismatch(labels, rival.labels).in1 != labels.end();
  };
  return readings && (!readings->doubt.empty() || readings->classes_by == ClassesBy::order ||
                      std::ranges::any_of(readings->rivals, differs));
}

void check_class_numbers(std::span<const int> labels, const Results& results) {
  weigh_readings(labels, {.how = "class numbers", .classes_by = ClassesBy::number}, results);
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
