#include "io/model/config_files.hpp"

#include "graph/preparation.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "io/model/image_processors.hpp"
#include "io/model/metadata.hpp"
#include "io/model/scores.hpp"
#include "system/files.hpp"

namespace cnn {
namespace {

struct ConfigFile {
  std::string name;
  Json root = Json::object();
};

/// Where a model's other files may be: beside it, above its onnx folder, and likewise for each link
/// on the way to it. In Hugging Face's cache, only the links have their names and their neighbours.
std::vector<std::filesystem::path> folders_around(std::filesystem::path file) {
  constexpr int most_links = 8;
  std::vector<std::filesystem::path> folders;
  for (int link = 0; link < most_links; ++link) {
    const std::filesystem::path folder = file.parent_path();
    folders.push_back(folder);
    std::error_code error;
    if (folder.filename() == "onnx") {
      folders.push_back(folder.parent_path());
    } else if (system::real_path(folder / ".", error).filename() == "onnx" ||
               (folder.empty() && std::filesystem::current_path(error).filename() == "onnx")) {
      folders.push_back(folder / "..");
    }
    file = folder / system::link_target(file, error);
    if (error) break;
  }
  return folders;
}

/// The nearest file of that name, or an empty object. A damaged one is an error only if it holds a
/// `sign` of being a model's.
ConfigFile config_named(const char* name, const std::vector<std::filesystem::path>& folders,
                        std::initializer_list<const char*> signs, ModelData& model) {
  for (const std::filesystem::path& folder : folders) {
    const std::filesystem::path path = folder / name;
    std::error_code ignored;
    if (!is_regular_file(path, ignored)) continue;
    std::string text;
    try {
      text = read_unicode(InputFile(path), limits::json_bytes);
      Json root = within(path.string(), [&] { return parse_json(text); });
      if (!root.is_object()) continue;
      model.onnx_files.push_back(path.string());
      return {path.string(), std::move(root)};
    } catch (const InputError&) {
      const auto is_there = [&](const char* sign) { return text.find(sign) != std::string::npos; };
      if (std::ranges::any_of(signs, is_there)) throw;
    }
  }
  return {};
}

ConfigFile model_config_in(const std::vector<std::filesystem::path>& folders, ModelData& model) {
  return config_named("config.json", folders, {"\"pretrained_cfg\"", "\"id2label\""}, model);
}

std::string text_member(const Json& object, const char* key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

bool is_timm_config(const Json& root) {
  return root.contains("pretrained_cfg") ||
         (root.contains("architecture") && root.contains("input_size") &&
          root.contains("crop_pct"));
}

/// A folder may hold a config.json for text, or for a network with other classes.
bool is_about(const Json& root, const ModelData& model) {
  if (root.contains("vocab_size")) return false;
  if (model.is_open() || model.classifier.obstacle) return true;
  const auto fits = [&](const Json& count) {
    return count == class_count(model) || (has_one_score(model) && count == 1);
  };
  if (root.contains("num_classes"))
    return fits(root["num_classes"]) || root["num_classes"] == 0 ||
           fits(root.value("num_features", Json()));
  return !root.contains("id2label") || fits(root["id2label"].size());
}

ConfiguredClasses classes_in(const ConfigFile& config) {
  const std::string problem = text_member(config.root, "problem_type");
  ConfiguredClasses classes{
      {}, problem == "multi_label_classification", problem == "regression", config.name};
  Fields fields(config.root);
  for (const char* key : {"id2label", "label_names"}) {
    if (const auto names = fields.optional(key, names_in_json)) classes.class_names = *names;
  }
  return classes;
}

void adopt_preparation(ModelData& model, const ConfigFile& file, const std::string& model_type) {
  const Shape input = model.image_shape();
  const PreprocessConfig config = read_preprocess_config(file.root, {input, false, model_type});
  const auto suits = [&](const std::vector<double>& values) {
    return values.size() == 1 || values.size() == model.normalisation.mean.size();
  };
  if (!suits(config.mean) || !suits(config.deviation)) return;
  check_preparation(config.preparation, input);
  if (std::ranges::min(config.deviation) <= 0) fail("its deviations must be positive");

  const bool bgr = model.preparation.bgr || config.preparation.bgr;
  if (model.normalisation.assumed) {
    set_normalisation(model.normalisation, config.mean, config.deviation);
    model.sources.normalisation = file.name;
  }
  model.preparation = config.preparation;
  model.preparation.bgr = bgr;
  model.sources.fit = file.name;
  if (!model.is_open()) return;
  model.preparation_for = [root = file.root, model_type, bgr](const Shape& sized) {
    Preparation preparation = read_preprocess_config(root, {sized, true, model_type}).preparation;
    preparation.bgr = bgr;
    return preparation;
  };
}

}  // namespace

void adopt_config_files(ModelData& model, const std::filesystem::path& onnx_file) try {
  const std::vector<std::filesystem::path> folders = folders_around(onnx_file);
  const ConfigFile config = model_config_in(folders, model);
  const bool related = is_about(config.root, model);
  if (related) {
    model.classifier.configured = within(config.name, [&] { return classes_in(config); });
    choose_scores(model);
  }
  ConfigFile pictures =
      config_named("processor_config.json", folders, {"\"image_processor\""}, model);
  if (!pictures.root.contains("image_processor"))
    pictures = config_named("preprocessor_config.json", folders, {""}, model);
  if (!is_image_processor(pictures.root)) {
    if (!related || !is_timm_config(config.root)) return;
    pictures = config;
  }
  within(pictures.name,
         [&] { adopt_preparation(model, pictures, text_member(config.root, "model_type")); });
} catch (const InputError& error) {
  model.preparation.obstacle =
      fmt::format("a file beside the model cannot be followed: {}", error.what());
}

PreprocessConfig read_config_file(const std::filesystem::path& path, ModelData& model) {
  const std::string text = read_unicode(InputFile(path), limits::json_bytes);
  model.onnx_files.push_back(path.string());
  const Json root = within(path.string(), [&] { return parse_json(text); });
  const bool names_class =
      root.contains("image_processor_type") || root.contains("feature_extractor_type");
  const std::string model_type =
      names_class || !is_image_processor(root)
          ? ""
          : text_member(model_config_in(folders_around(path), model).root, "model_type");
  return within(path.string(), [&] {
    return read_preprocess_config(root, {model.image_shape(), false, model_type});
  });
}

}  // namespace cnn
