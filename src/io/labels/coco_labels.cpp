#include "io/labels/coco_labels.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "graph/boxes.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "json/json.hpp"

namespace cnn {
namespace {

constexpr std::size_t most_coco_bytes = 1 << 30;
constexpr std::size_t longest_ending = 1024;

/// Hands over each item of the lists in a JSON object, and keeps nothing else. The outlines of
/// objects, which are most of a file, are passed over.
class ListedItems final : public Json::json_sax_t {
 public:
  using Take = std::function<void(const std::string& list, const Json& item)>;

  explicit ListedItems(Take take) : take_(std::move(take)) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return enter(/*is_list=*/false); }
  bool start_array(std::size_t /*size*/) override { return enter(/*is_list=*/true); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    if (depth_ == 1) list_ = name;
    if (depth_ == item_depth) key_ = name;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  static constexpr std::size_t item_depth = 3;

  bool add(Json value) {
    if (depth_ == item_depth && item_.is_object())
      item_[key_] = std::move(value);
    else if (is_in_box() && item_["bbox"].size() <= 4)
      item_["bbox"].push_back(std::move(value));
    return true;
  }

  [[nodiscard]] bool is_in_box() const {
    return depth_ == item_depth + 1 && key_ == "bbox" && item_.is_object();
  }

  bool enter(bool is_list) {
    if (depth_ == 0 && is_list)
      fail("it is a list, as results are. COCO's labels are an object with images and annotations");
    if (++depth_ > deepest_json) fail("the JSON nests deeper than the limit of {}", deepest_json);
    if (depth_ == item_depth) item_ = is_list ? Json::array() : Json::object();
    if (is_in_box()) item_["bbox"] = Json::array();
    return true;
  }

  bool leave() {
    if (depth_-- == item_depth) take_(list_, item_);
    return true;
  }

  Take take_;
  std::size_t depth_ = 0;
  std::string list_;
  std::string key_;
  Json item_;
};

/// Converters from other formats often leave numbers in quotes.
double to_coco_number(const Json& value) {
  std::optional<double> number;
  if (value.is_number()) number = value.get<double>();
  if (value.is_boolean()) number = value.get<bool>() ? 1 : 0;
  if (value.is_string()) number = parse_number<double>(trim(value.get_ref<const std::string&>()));
  if (!number || !(std::abs(*number) < 0x1p53)) fail_expecting("a number", value);
  return *number;
}

std::int64_t to_coco_id(const Json& value) {
  if (value.is_number_integer()) return value.get<std::int64_t>();
  const double number = to_coco_number(value);
  if (number != std::floor(number)) fail_expecting("a whole number", value);
  return static_cast<std::int64_t>(number);
}

ImageId to_image_id(const Json& value) {
  return value.is_string() ? ImageId(to_text(value)) : ImageId(to_coco_id(value));
}

/// The same for 7 and "7".
std::string text_of_id(const ImageId& id) {
  const auto* number = std::get_if<std::int64_t>(&id);
  return number != nullptr ? std::to_string(*number) : std::get<std::string>(id);
}

int to_coco_side(const Json& value) {
  return static_cast<int>(std::clamp(std::round(to_coco_number(value)), 0.0, 0x1p30));
}

Box to_coco_box(const Json& value) {
  const std::vector<double> numbers = list_of(to_coco_number)(value);
  if (numbers.size() != 4 || numbers[2] < 0 || numbers[3] < 0)
    fail_expecting("[left, top, width, height]", value);
  return box_from(numbers.data(), {BoxFormat::Order::xywh});
}

struct CocoAnnotation {
  std::string image;
  std::int64_t category = 0;
  LabelledBox box;
};

CocoImage to_coco_image(Fields fields) {
  // LVIS gives only an address.
  const bool has_address =
      fields.find("file_name") == nullptr && fields.find("coco_url") != nullptr;
  return {{fields.required("id", to_image_id)},
          fields.required(has_address ? "coco_url" : "file_name", to_text),
          {fields.optional("height", to_coco_side).value_or(0),
           fields.optional("width", to_coco_side).value_or(0)}};
}

BoxCategory to_coco_category(Fields fields) {
  const std::int64_t id = fields.required("id", to_coco_id);
  const Json* name = fields.find("name");
  if (name == nullptr) return {id};
  return {id, name->is_string() ? to_text(*name) : dump_json(*name)};
}

CocoAnnotation to_coco_annotation(Fields fields) {
  const Box box = fields.required("bbox", to_coco_box);
  return {text_of_id(fields.required("image_id", to_image_id)),
          fields.required("category_id", to_coco_id),
          {box, 0, fields.optional("iscrowd", to_coco_number).value_or(0) != 0,
           fields.optional("area", to_coco_number).value_or(box.width() * box.height())}};
}

void attach_annotations(const std::vector<CocoAnnotation>& annotations, CocoFile& coco) {
  std::ranges::sort(coco.categories, {}, &BoxCategory::id);
  if (const auto twin = std::ranges::adjacent_find(coco.categories, {}, &BoxCategory::id);
      twin != coco.categories.end()) {
    fail("two categories have the id {}", twin->id);
  }
  std::map<std::string, CocoImage*> images;
  for (CocoImage& image : coco.images) {
    if (!images.emplace(text_of_id(image.labels.id), &image).second)
      fail("two images have the id {}", excerpt(text_of_id(image.labels.id)));
  }
  bool attached = annotations.empty();
  for (const auto& [image, id, box] : annotations) {
    // A split is often made by cutting the list of images alone.
    if (!images.contains(image)) continue;
    const auto category = std::ranges::lower_bound(coco.categories, id, {}, &BoxCategory::id);
    if (category == coco.categories.end() || category->id != id)
      fail("an annotation has the category_id {}, which is not among its categories", id);
    images.at(image)->labels.boxes.emplace_back(box).category =
        static_cast<int>(category - coco.categories.begin());
    attached = true;
  }
  if (!attached) fail("no annotation's image_id is among its images");
}

/// The file's name, and then its folders from the nearest on.
std::vector<std::string> names_from_last(std::string path) {
  std::ranges::replace(path, '\\', '/');
  std::vector<std::string> names;
  for (const std::filesystem::path& name : std::filesystem::path(path).lexically_normal())
    names.push_back(name.string());
  if (names.empty()) names.emplace_back();
  std::ranges::reverse(names);
  return names;
}

/// How well two paths agree. A name that differs only in its case or its accents counts for less.
std::size_t shared_ending(const std::vector<std::string>& one,
                          const std::vector<std::string>& other) {
  const std::size_t names = std::ranges::mismatch(one, other, {}, folded, folded).in1 - one.begin();
  return 2 * names + (one.front() == other.front() ? 1 : 0);
}

}  // namespace

CocoFile read_coco(const InputFile& file) {
  const std::string text = read_unicode(file, most_coco_bytes);
  CocoFile coco;
  std::vector<CocoAnnotation> annotations;
  std::map<std::string, std::size_t> counts;
  ListedItems items([&](const std::string& list, const Json& item) {
    try {
      if (list == "images") coco.images.push_back(to_coco_image(Fields(item)));
      if (list == "categories") coco.categories.push_back(to_coco_category(Fields(item)));
      if (list == "annotations") annotations.push_back(to_coco_annotation(Fields(item)));
    } catch (const InputError& error) {
      fail("{}[{}]: {}", list, counts[list], error.what());
    }
    ++counts[list];
  });
  within(file.name(), [&] {
    if (!Json::sax_parse(text, &items, Json::input_format_t::json, /*strict=*/true,
                         /*ignore_comments=*/true)) {
      parse_json(text);  // Which says what is wrong.
    }
    if (coco.images.empty()) fail("it has no list of images, as COCO's labels have");
    attach_annotations(annotations, coco);
  });
  return coco;
}

std::vector<int> find_coco_images(const std::vector<CocoImage>& images,
                                  const std::vector<std::filesystem::path>& pictures) {
  // Each image under every ending of its path, since frames of many videos may share a name.
  std::vector<std::vector<std::string>> paths;
  std::map<std::string, std::vector<int>> endings;
  for (const CocoImage& image : images) {
    std::string ending;
    for (const std::string& name : paths.emplace_back(names_from_last(image.name))) {
      if (ending.size() > longest_ending) break;
      endings[ending += folded(name) + '/'].push_back(static_cast<int>(paths.size()) - 1);
    }
  }

  std::vector<int> places(pictures.size(), -1);
  std::map<int, std::pair<std::size_t, std::size_t>> claims;  // The agreement, and the picture.
  for (std::size_t picture = 0; picture < pictures.size(); ++picture) {
    const auto own = names_from_last(absolute(pictures[picture]).generic_string());
    std::vector<int> rivals;
    std::string ending;
    for (const std::string& name : own) {
      ending += folded(name) + '/';
      if (!endings.contains(ending)) break;
      rivals = endings.at(ending);
    }
    if (rivals.empty()) continue;
    // A whole path that ends the picture's beats one that goes on into other folders.
    const auto agreement = [&](int image) {
      const std::size_t shared = shared_ending(own, paths[image]);
      return 2 * shared + (shared / 2 == paths[image].size() ? 1 : 0);
    };
    std::ranges::stable_sort(rivals, std::greater(), agreement);
    const std::size_t best = agreement(rivals[0]);
    if (rivals.size() > 1 && agreement(rivals[1]) == best) {
      fail("both {} and {} could be {}", excerpt(images[rivals[0]].name),
           excerpt(images[rivals[1]].name), pictures[picture].string());
    }
    const auto [claim, is_first] = claims.try_emplace(rivals[0], best, picture);
    const auto [other_best, other] = claim->second;
    if (!is_first && other_best == best) {
      fail("its image {} could be {} or {}", excerpt(images[rivals[0]].name),
           pictures[other].string(), pictures[picture].string());
    }
    if (other_best > best) continue;
    places[other] = -1;
    places[picture] = rivals[0];
    claim->second = {best, picture};
  }
  return places;
}

}  // namespace cnn
