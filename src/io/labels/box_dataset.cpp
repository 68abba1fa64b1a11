#include "io/labels/box_dataset.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "core/file_error.hpp"
#include "core/parallel.hpp"
#include "io/file/text.hpp"
#include "io/images/picture_files.hpp"
#include "io/images/picture_folder.hpp"
#include "io/labels/box_categories.hpp"
#include "io/labels/coco_labels.hpp"
#include "io/labels/yolo_labels.hpp"

namespace cnn {
namespace {

namespace fs = std::filesystem;

/// Empty for one that cannot be read, if those are skipped.
std::optional<Extent> size_unless_bad(const fs::path& picture, bool skip_bad) try {
  return size_of_picture(InputFile(picture));
} catch (const InputError&) {
  if (!skip_bad) throw;
  return std::nullopt;
}

void require_labelled_size(const CocoImage& image, const fs::path& picture, bool skip_bad) {
  const Extent stated = image.size;
  if (stated.height == 0 || stated.width == 0) return;
  const Extent own = size_unless_bad(picture, skip_bad).value_or(stated);
  if (own == stated) return;
  fail("{} is {} wide and {} high, but was labelled at {} by {}{}", picture.string(), own.width,
       own.height, stated.width, stated.height,
       own == Extent{stated.width, stated.height}
           ? ". If its EXIF data turn it and the boxes are for the stored pixels, remove those data"
           : "");
}

BoxDataset with_coco_labels(const std::vector<fs::path>& pictures, const fs::path& path,
                            const DatasetOptions& options, const DetectorClasses& classes) {
  CocoFile coco = read_coco(InputFile(path));
  return within(path.string(), [&] {
    const std::vector<int> places = find_coco_images(coco.images, pictures);
    const auto stranger = std::ranges::find(places, -1);
    const std::size_t listed = places.size() - std::ranges::count(places, -1);
    // The labels may be for a part of the pictures, or those a part of the set, but not both.
    if (stranger != places.end() && listed < coco.images.size()) {
      const std::set<int> found(places.begin(), places.end());
      int absent = 0;
      while (found.contains(absent)) ++absent;
      fail("it does not list {}, and its image {} is not among the pictures",
           pictures[stranger - places.begin()].string(), excerpt(coco.images[absent].name));
    }
    // Categories are matched on the whole set, so that a part of it is read no differently.
    BoxLabels labels{.categories = coco.categories, .files = {path}};
    for (const CocoImage& image : coco.images) labels.pictures.push_back(image.labels);
    const std::string how = match_categories(labels, classes, /*numbered_as_model=*/false);
    labels.pictures.clear();

    BoxDataset dataset;
    std::vector<const CocoImage*> images;
    for (std::size_t picture = 0; picture < places.size(); ++picture) {
      if (places[picture] < 0 || (options.count > 0 && images.size() == options.count)) continue;
      dataset.pictures.push_back(pictures[picture]);
      labels.pictures.push_back(images.emplace_back(&coco.images[places[picture]])->labels);
    }
    parallel_for(images.size(), [&](std::size_t picture) {
      require_labelled_size(*images[picture], dataset.pictures[picture], options.skip_bad);
    });
    const std::size_t unlisted = pictures.size() - listed;
    labels.matched = fmt::format(
        "{}, {} of its {} images{}; categories {}", path.string(), images.size(),
        coco.images.size(),
        unlisted > 0 ? fmt::format(", without {} pictures that it does not list", unlisted) : "",
        how);
    dataset.labels = std::move(labels);
    return dataset;
  });
}

std::vector<LabelledBox> yolo_boxes_in_pixels(const fs::path& file, const fs::path& picture,
                                              const YoloClasses& own, bool skip_bad) {
  std::vector<LabelledBox> boxes = read_yolo_boxes(InputFile(file), own.has_keypoints);
  const std::optional<Extent> size = boxes.empty() ? Extent() : size_unless_bad(picture, skip_bad);
  const auto [height, width] = size.value_or(Extent());
  for (auto& [box, category, crowd, area] : boxes) {
    if (!own.names.empty() && category >= std::ssize(own.names)) {
      fail("{}: it has the class {}, and {} names only 0 to {}", file.string(), category,
           own.file.string(), own.names.size() - 1);
    }
    box = {box.left * width, box.top * height, box.right * width, box.bottom * height};
    area = size ? box.width() * box.height() : -1;
  }
  return boxes;
}

BoxDataset with_yolo_labels(std::vector<fs::path> pictures, const DatasetOptions& options,
                            const DetectorClasses& classes) {
  const fs::path& path = options.labels;
  std::vector<fs::path> files = find_yolo_files(path, pictures);
  const fs::path folder =
      std::ranges::max(files, {}, [](auto& file) { return !file.empty(); }).parent_path();
  const bool describes_set = !is_directory(path) && extension_of(path) != ".txt";
  const YoloClasses own = describes_set ? read_yolo_classes(path) : find_yolo_classes(folder);
  const std::vector<ImageId> ids = ids_from_names(pictures);
  if (options.count > 0 && options.count < pictures.size()) pictures.resize(options.count);
  files.resize(pictures.size());

  BoxLabels labels{.pictures = std::vector<LabelledPicture>(pictures.size())};
  parallel_for(pictures.size(), [&](std::size_t picture) {
    labels.pictures[picture].id = ids[picture];
    if (files[picture].empty()) return;
    labels.pictures[picture].boxes =
        yolo_boxes_in_pixels(files[picture], pictures[picture], own, options.skip_bad);
  });
  int count = own.names.empty() ? classes.count : static_cast<int>(own.names.size());
  for (const LabelledPicture& picture : labels.pictures) {
    for (const LabelledBox& box : picture.boxes) count = std::max(count, box.category + 1);
  }
  for (int id = 0; id < count; ++id)
    labels.categories.push_back({id, own.names.empty() ? "" : own.names[id]});
  const std::string how = within(
      path.string(), [&] { return match_categories(labels, classes, /*numbered_as_model=*/true); });

  const auto bare = std::erase(files, fs::path());
  labels.matched =
      fmt::format("{}, {} text files{}; classes {}{}", path.string(), files.size(),
                  bare > 0 ? fmt::format(" and {} pictures without one, taken as empty", bare) : "",
                  how, own.file.empty() ? "" : fmt::format(" (from {})", own.file.string()));
  labels.files = std::move(files);
  labels.files.push_back(own.file);
  return {std::move(pictures), std::move(labels)};
}

/// Roboflow keeps a split's JSON among its pictures.
std::optional<fs::path> coco_file_at(const fs::path& labels) {
  const fs::path usual = labels / "_annotations.coco.json";
  std::error_code ignored;
  if (is_directory(labels, ignored))
    return exists(usual, ignored) ? std::optional(usual) : std::nullopt;
  const InputFile file(labels);
  const std::string extension = extension_of(labels);
  if (extension == ".txt" || extension == ".yaml" || extension == ".yml") return std::nullopt;
  if (extension != ".json" && !trim(file.head(64)).starts_with('{'))
    fail("{}: expected COCO's JSON, or YOLO's text files by their folder or their YAML file",
         file.name());
  return labels;
}

}  // namespace

std::vector<fs::path> pictures_among(std::span<const fs::path> paths) {
  std::vector<fs::path> pictures;
  for (const fs::path& path : paths) {
    std::error_code ignored;
    const auto found =
        is_directory(path, ignored) ? list_pictures(path).pictures : std::vector{path};
    if (found.empty()) fail("{}: it holds no pictures", path.string());
    pictures.insert(pictures.end(), found.begin(), found.end());
  }
  return pictures;
}

std::vector<std::string> short_names(std::span<const fs::path> pictures) {
  if (pictures.empty()) return {};
  std::vector<std::string> names;
  names.reserve(pictures.size());
  for (const fs::path& picture : pictures)
    names.push_back(absolute(picture).lexically_normal().generic_string());
  const std::size_t shared = shared_folders(names);
  const auto stem_of = [](const std::string& name) {
    return fs::path(name).replace_extension().generic_string();
  };
  std::map<std::string, int> namesakes;
  for (std::string& name : names) {
    name.erase(0, shared);
    ++namesakes[folded(stem_of(name))];
  }
  for (std::string& name : names) {
    if (namesakes.at(folded(stem_of(name))) == 1) name = stem_of(name);
  }
  return names;
}

std::vector<ImageId> ids_from_names(std::span<const fs::path> pictures) {
  const std::vector<std::string> names = short_names(pictures);
  std::set<std::int64_t> seen;
  std::vector<ImageId> ids;
  for (const std::string& name : names) {
    const std::optional<std::int64_t> number = parse_number<std::int64_t>(name);
    if (!number || !seen.insert(*number).second) return {names.begin(), names.end()};
    ids.emplace_back(*number);
  }
  return ids;
}

BoxDataset open_box_dataset(const DatasetOptions& options, const DetectorClasses& classes) {
  BoxDataset dataset{pictures_among(options.images)};
  if (dataset.pictures.empty()) fail("no pictures were named");
  if (options.labels.empty()) {
    if (options.count > 0 && options.count < dataset.pictures.size())
      dataset.pictures.resize(options.count);
    return dataset;
  }
  const std::optional<fs::path> coco = coco_file_at(options.labels);
  dataset = coco ? with_coco_labels(dataset.pictures, *coco, options, classes)
                 : with_yolo_labels(dataset.pictures, options, classes);
  dataset.labels.value().trusted = options.trust_labels;
  return dataset;
}

}  // namespace cnn
