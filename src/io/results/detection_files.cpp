#include "cnn/detection_files.hpp"

#include "cnn/output_file.hpp"
#include "cnn/result_files.hpp"
#include "io/labels/box_dataset.hpp"
#include "json/json.hpp"

namespace cnn {
namespace {

std::vector<ImageId> ids_of_pictures(const Detections& detections, const BoxLabels* labels) {
  std::vector<ImageId> ids;
  if (labels != nullptr) {
    if (labels->pictures.size() != detections.pictures.size())
      fail("the labels are those of other pictures");
    for (const LabelledPicture& picture : labels->pictures) ids.push_back(picture.id);
    return ids;
  }
  std::vector<std::filesystem::path> files;
  for (const DetectedPicture& picture : detections.pictures) {
    ids.emplace_back(std::ssize(ids));
    if (!picture.file.empty()) files.push_back(picture.file);
  }
  return files.size() == ids.size() ? ids_from_names(files) : ids;
}

std::string json_of_id(const ImageId& id) {
  const auto* name = std::get_if<std::string>(&id);
  return name != nullptr ? dump_json(as_utf8(*name)) : std::to_string(std::get<std::int64_t>(id));
}

}  // namespace

void save_detections(const std::filesystem::path& path, const Detections& detections,
                     const BoxLabels* labels) {
  const std::vector<ImageId> ids = ids_of_pictures(detections, labels);
  const bool has_categories = labels != nullptr && !labels->categories.empty();
  const std::map<int, int> places =
      has_categories ? labels->categories_by_class() : std::map<int, int>();
  OutputFile file(path);
  std::string_view separator;
  file.write("[");
  for (std::size_t picture = 0; picture < ids.size(); ++picture) {
    const std::string id = json_of_id(ids[picture]);
    const std::string name = dump_json(as_utf8(detections.pictures[picture].file.string()));
    for (const auto& [box, label, score] : detections.pictures[picture].found) {
      if (has_categories && !places.contains(label)) continue;
      const BoxCategory category = has_categories ? labels->categories[places.at(label)]
                                                  : BoxCategory{label, detections.name_of(label)};
      file.write(fmt::format(
          R"({}{}{{"image_id":{},"category_id":{},"bbox":[{:.3f},{:.3f},{:.3f},{:.3f}],"score":{},)"
          R"("category_name":{},"file_name":{}}})",
          separator, '\n', id, category.id, box.left, box.top, box.width(), box.height(), score,
          dump_json(as_utf8(category.name)), name));
      separator = ",";
    }
  }
  file.write("\n]\n");
  file.commit();
}

}  // namespace cnn
