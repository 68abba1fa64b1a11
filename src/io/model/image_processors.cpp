#include "io/model/image_processors.hpp"

#include <algorithm>
#include <array>

#include "io/file/text.hpp"
#include "io/model/preparation_json.hpp"

namespace cnn {
namespace {

/// Where a class departs from the usual steps: resize, crop, rescale and normalise.
enum class Quirk {
  none,
  never_crops,
  convnext,      ///< Crops by "crop_pct" below a size of 384, and stretches from there on.
  levit,         ///< Enlarges a shorter side by 256/224.
  poolformer,    ///< Enlarges any size by "crop_pct", and takes a square for a shorter side.
  efficientnet,  ///< Has "rescale_offset", and "include_top" divides by the deviation again.
  mobilevit,     ///< Puts blue first, and never normalises.
  dpt,           ///< Has "keep_aspect_ratio" and "ensure_multiple_of".
  detr,          ///< One number is the shorter side, with "max_size" for the longer.
  unnamed,       ///< No class is known, so nothing that classes differ in has a default.
};

struct Statistics {
  std::array<double, 3> mean;
  std::array<double, 3> deviation;
};

constexpr Statistics of_halves{{0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}};
constexpr Statistics of_imagenet{{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}};
constexpr Statistics of_clip{{0.48145466, 0.4578275, 0.40821073},
                             {0.26862954, 0.26130258, 0.27577711}};

/// A class of Transformers 5, with the defaults that its source gives it.
struct ProcessorClass {
  std::string_view name;         ///< Less "ImageProcessor" or "FeatureExtractor".
  std::string_view model_types;  ///< Those whose files need not name it.
  Statistics statistics;
  int resample;
  bool bare_size_is_square;  ///< Otherwise a size of one number is the shorter side.
  std::string_view defaults;
  Quirk quirk = Quirk::none;
};

constexpr int pillow_bilinear = 2;
constexpr int pillow_bicubic = 3;
constexpr std::string_view crop_224 = R"({"size": 224, "crop_size": 224, "do_center_crop": true})";
constexpr std::string_view crop_256 = R"({"size": 256, "crop_size": 224, "do_center_crop": true})";

// clang-format off
constexpr std::array<ProcessorClass, 23> processor_classes{{
    {"Beit", "beit data2vec-vision", of_halves, pillow_bicubic, true,
     R"({"size": 224, "crop_size": 224})"},
    {"Bit", "bit dinov2 focalnet hiera", of_clip, pillow_bicubic, false, crop_224},
    {"Blip", "blip", of_clip, pillow_bicubic, true, R"({"size": 384})"},
    {"ChineseCLIP", "chinese_clip", of_clip, pillow_bicubic, false, crop_224},
    {"CLIP", "clip aimv2 aimv2_vision_model metaclip_2", of_clip, pillow_bicubic, false, crop_224},
    {"ConditionalDetr", "conditional_detr", of_imagenet, pillow_bilinear, false,
     R"({"size": 800})", Quirk::detr},
    {"ConvNext", "convnext convnextv2 cvt regnet resnet", of_halves, pillow_bicubic, false,
     R"({"size": 384, "crop_pct": 0.875})", Quirk::convnext},
    {"DeformableDetr", "deformable_detr", of_imagenet, pillow_bilinear, false,
     R"({"size": 800})", Quirk::detr},
    {"DeiT", "deit", of_halves, pillow_bicubic, true, crop_256},
    {"Detr", "detr table-transformer", of_imagenet, pillow_bilinear, false,
     R"({"size": 800})", Quirk::detr},
    {"DINOv3ViT", "dinov3_vit", of_imagenet, pillow_bilinear, true, R"({"size": 224})"},
    {"DPT", "dpt depth_anything", of_halves, pillow_bicubic, true, R"({"size": 384})", Quirk::dpt},
    {"EfficientNet", "efficientnet align", of_halves, pillow_bicubic, true,
     R"({"size": 346, "crop_size": 289, "include_top": true})", Quirk::efficientnet},
    {"Levit", "levit", of_imagenet, pillow_bicubic, false, crop_224, Quirk::levit},
    {"MobileNetV1", "mobilenet_v1", of_halves, pillow_bilinear, false, crop_256},
    {"MobileNetV2", "mobilenet_v2", of_halves, pillow_bilinear, false, crop_256},
    {"MobileViT", "mobilevit mobilevitv2", of_halves, pillow_bicubic, false,
     R"({"size": 224, "crop_size": 256, "do_center_crop": true, "do_flip_channel_order": true})",
     Quirk::mobilevit},
    {"PoolFormer", "poolformer", of_imagenet, pillow_bicubic, false,
     R"({"size": 224, "crop_size": 224, "do_center_crop": true, "crop_pct": 0.9})",
     Quirk::poolformer},
    {"Pvt", "pvt pvt_v2", of_imagenet, pillow_bicubic, true, R"({"size": 224})"},
    {"RTDetr", "rt_detr", of_imagenet, pillow_bilinear, false,
     R"({"size": [640, 640], "do_normalize": false})", Quirk::never_crops},
    {"Segformer", "segformer upernet", of_imagenet, pillow_bilinear, true, R"({"size": 512})",
     Quirk::never_crops},
    {"Siglip", "siglip", of_halves, pillow_bicubic, false, R"({"size": [224, 224]})"},
    {"ViT", "vit dinat ijepa swiftformer swin swinv2 trocr vit_mae vit_msn", of_halves,
     pillow_bilinear, true, R"({"size": 224})"},
}};
// clang-format on

constexpr ProcessorClass unnamed_class{"", "", {}, 0, true, "{}", Quirk::unnamed};

const ProcessorClass& class_of(Fields file, std::string_view model_type) {
  auto name = file.optional("image_processor_type", to_text);
  if (!name) name = file.optional("feature_extractor_type", to_text);
  for (const ProcessorClass& known : processor_classes) {
    const std::string stem(known.name);
    if (name ? name->starts_with(stem + "ImageProcessor") || name == stem + "FeatureExtractor"
             : std::ranges::count(split_words(known.model_types), model_type) > 0) {
      return known;
    }
  }
  if (name) fail("its class {} is not among those whose steps are known", excerpt(*name));
  for (const char* key : {"resample", "size"}) {
    if (file.find(key) == nullptr)
      fail("it leaves {} to its class, which neither it nor a config.json beside it names", key);
  }
  return unnamed_class;
}

/// The file's members over its class's defaults. A null is a member left out.
Json settings_of(const Json& file, const ProcessorClass& processor) {
  Json settings = parse_json(processor.defaults);
  if (processor.quirk != Quirk::unnamed) {
    settings.update({{"resample", processor.resample},
                     {"image_mean", processor.statistics.mean},
                     {"image_std", processor.statistics.deviation}});
  } else if (file.contains("crop_size") && !file["crop_size"].is_null()) {
    settings["do_center_crop"] = true;
  }
  for (const auto& member : file.items()) {
    if (!member.value().is_null()) settings[member.key()] = member.value();
  }
  return settings;
}

bool is_on(Fields& settings, const char* key, bool otherwise = false) {
  return settings.optional(key, to_switch).value_or(otherwise);
}

/// Pillow's number for a filter.
Interpolation to_resample(const Json& value) {
  if (value == 0) return Interpolation::nearest;
  if (value == 1) return Interpolation::lanczos;
  if (value == pillow_bilinear) return Interpolation::bilinear;
  if (value == pillow_bicubic) return Interpolation::bicubic;
  fail_expecting("0 (nearest), 1 (lanczos), 2 (bilinear) or 3 (bicubic)", value);
}

Sizing by_shorter(int side, int longest = 0) {
  return {Sizing::Rule::shorter_side, {side, side}, longest};
}

Sizing stated_size(Fields& settings, const ProcessorClass& processor) {
  const int longest = processor.quirk == Quirk::detr
                          ? settings.optional("max_size", to_picture_side).value_or(1333)
                          : 0;
  return settings.required("size", [&](const Json& size) {
    if (size.is_number() && !processor.bare_size_is_square)
      return by_shorter(to_picture_side(size), longest);
    if (size.is_object()) {
      Fields edges(size);
      if (const auto side = edges.optional("shortest_edge", to_picture_side))
        return by_shorter(*side, edges.optional("longest_edge", to_picture_side).value_or(0));
    }
    return Sizing{.size = to_picture_extent(size)};
  });
}

/// The resize, as the class changes it.
Sizing resized_size(Fields& settings, const ProcessorClass& processor) {
  Sizing sizing = stated_size(settings, processor);
  const bool by_edge = sizing.rule == Sizing::Rule::shorter_side;
  const auto enlarged = [&] {
    return before_crop(sizing.size, settings.required("crop_pct", to_positive_number));
  };
  switch (processor.quirk) {
    case Quirk::convnext:
      if (!by_edge) fail("size: ConvNext takes a shortest_edge");
      return sizing.size.height < 384 ? by_shorter(enlarged().height) : Sizing{.size = sizing.size};
    case Quirk::levit:
      return by_edge ? by_shorter(static_cast<int>(256.0 / 224 * sizing.size.height)) : sizing;
    case Quirk::poolformer:
      return sizing.size.height == sizing.size.width ? by_shorter(enlarged().height)
                                                     : Sizing{.size = enlarged()};
    case Quirk::dpt:
      sizing.multiple = settings.optional("ensure_multiple_of", to_picture_side).value_or(1);
      if (!is_on(settings, "keep_aspect_ratio")) return {.size = sizing.size_for(sizing.size)};
      sizing.rule = Sizing::Rule::least_scaling;
      return sizing;
    default:
      return sizing;
  }
}

std::optional<Extent> cropped_size(Fields& settings, const ProcessorClass& processor) {
  const Quirk quirk = processor.quirk;
  if (quirk == Quirk::never_crops || quirk == Quirk::dpt || quirk == Quirk::detr) return {};
  if (is_on(settings, "do_center_crop")) return settings.required("crop_size", to_picture_extent);
  if (quirk == Quirk::convnext && is_on(settings, "do_resize", true))
    return stated_size(settings, processor).size;
  return {};
}

/// Padding to the largest of a batch does nothing to pictures that run alone or have one size.
void refuse_padding(Fields& settings, const std::optional<Sizing>& sizing) {
  if (!is_on(settings, "do_pad")) return;
  const bool fixed = sizing && sizing->rule == Sizing::Rule::fixed;
  const auto size = settings.optional("pad_size", to_picture_extent);
  const int divisor = settings.optional("size_divisor", to_picture_side).value_or(1);
  const bool idle = fixed ? size.value_or(sizing->size) == sizing->size &&
                                sizing->size.height % divisor == 0 &&
                                sizing->size.width % divisor == 0
                          : !size && (sizing ? sizing->multiple : 1) % divisor == 0;
  if (!idle) fail("do_pad is not supported");
}

/// Without a class, the file must not hold what only some classes read, or read differently.
void refuse_class_specifics(Fields& settings) {
  for (const char* key : {"crop_pct", "max_size", "do_pad", "rescale_offset", "include_top",
                          "keep_aspect_ratio", "ensure_multiple_of", "use_square_size"}) {
    if (const Json* value = settings.find(key); value != nullptr && *value != false)
      fail("what {} does depends on its class, which it does not name", key);
  }
  if (settings.at("size").is_number() && is_on(settings, "do_center_crop"))
    fail("size: one number could be the shorter side or both, and it does not name its class");
}

Preparation read_fit(Fields& settings, const ProcessorClass& processor) {
  const bool flips = processor.quirk == Quirk::mobilevit || processor.quirk == Quirk::unnamed;
  Preparation preparation{.fit = Fit::unstated,
                          .interpolation = settings.required("resample", to_resample),
                          .bgr = flips && is_on(settings, "do_flip_channel_order"),
                          .crop_rounds_down = true};
  const std::optional<Extent> crop = cropped_size(settings, processor);
  if (is_on(settings, "do_resize", true)) {
    const Sizing resized = resized_size(settings, processor);
    const bool fixed = resized.rule == Sizing::Rule::fixed;
    if (crop && resized.longest > 0) fail("a crop after a longest_edge is not supported");
    if (crop || fixed) preparation.fit = fixed ? Fit::stretch : Fit::crop;
    if (crop && (!fixed || resized.size != *crop)) preparation.resize = resized.size;
    preparation.sizing = crop ? Sizing{.size = *crop} : resized;
  } else if (crop) {
    fail("it crops pictures without resizing them, which is not supported");
  }
  refuse_padding(settings, preparation.sizing);
  return preparation;
}

void read_statistics(Fields& settings, Quirk quirk, PreprocessConfig& config) {
  if (quirk != Quirk::mobilevit && is_on(settings, "do_normalize", true)) {
    config.mean = settings.required("image_mean", to_config_numbers);
    config.deviation = settings.required("image_std", to_config_numbers);
  }
  const bool rescales = is_on(settings, "do_rescale", true);
  if (quirk == Quirk::efficientnet && rescales && is_on(settings, "rescale_offset")) {
    for (double& mean : config.mean) mean += 1;
  }
  if (quirk == Quirk::efficientnet && is_on(settings, "include_top")) {
    std::vector<double> again = settings.required("image_std", to_config_numbers);
    for (std::size_t channel = 0; channel < again.size(); ++channel)
      again[channel] *= config.deviation[channel % config.deviation.size()];
    config.deviation = again;
  }
  const double white =
      rescales ? 255 * settings.optional("rescale_factor", to_positive_number).value_or(1.0 / 255)
               : 255;
  for (double& mean : config.mean) mean /= white;
  for (double& deviation : config.deviation) deviation /= white;
}

}  // namespace

bool is_image_processor(const Json& file) {
  constexpr std::array keys{
      "image_processor", "image_processor_type", "data_config", "size", "do_resize", "image_mean"};
  if (std::ranges::any_of(keys, [&](const char* key) { return file.contains(key); })) return true;
  return file.contains("feature_extractor_type") && !file.contains("sampling_rate");
}

PreprocessConfig read_image_processor(const Json& file, std::string_view model_type) {
  if (!is_image_processor(file))
    fail("it says nothing of pictures: expected a preprocessor_config.json, or timm's config.json");
  const ProcessorClass& processor = class_of(Fields(file), model_type);
  Json members = settings_of(file, processor);
  Fields settings(members);
  // Whatever size the file gives.
  if (processor.name == "CLIP" && is_on(settings, "use_square_size")) members["size"] = {224, 224};
  if (processor.quirk == Quirk::unnamed) refuse_class_specifics(settings);
  PreprocessConfig config{read_fit(settings, processor)};
  read_statistics(settings, processor.quirk, config);
  return config;
}

}  // namespace cnn
