#include "io/model/preprocess_config.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/limits.hpp"
#include "io/model/preparation_json.hpp"

namespace cnn {
namespace {

double to_config_number(const Json& value) {
  to_float(value);
  return value.get<double>();
}

double to_positive_number(const Json& value) {
  if (to_config_number(value) < 1e-9) fail_expecting("a positive number", value);
  return to_config_number(value);
}

std::vector<double> to_config_numbers(const Json& value) {
  if (value.is_array() && value.empty()) fail_expecting("a number for each channel", value);
  return value.is_array() ? list_of(to_config_number)(value) : std::vector{to_config_number(value)};
}

/// Pillow's number for a filter.
Interpolation to_resample(const Json& value) {
  if (value == 1) return Interpolation::lanczos;
  if (value == 2) return Interpolation::bilinear;
  if (value == 3) return Interpolation::bicubic;
  fail_expecting("1 (lanczos), 2 (bilinear) or 3 (bicubic)", value);
}

/// The size of which `size` is the share `kept`.
Extent before_crop(Extent size, double kept) {
  const auto enlarged = [&](int side) {
    return static_cast<int>(std::min(std::floor(side / kept), limits::side + 1.0));
  };
  return {enlarged(size.height), enlarged(size.width)};
}

/// timm keeps the same share of a picture at any input size, but for its own test size.
PreprocessConfig read_timm(Fields fields, const Shape& input) {
  const Extent trained = fields.required("input_size", to_picture_extent);
  const Extent size{input.height > 0 ? input.height : trained.height,
                    input.width > 0 ? input.width : trained.width};
  double kept = fields.optional("crop_pct", to_positive_number).value_or(0.875);
  if (size != trained && size == fields.optional("test_input_size", to_picture_extent))
    kept = fields.optional("test_crop_pct", to_positive_number).value_or(kept);
  const std::string mode = fields.optional("crop_mode", to_text).value_or("center");
  if (mode != "center" && mode != "squash")
    within("crop_mode", [&] { fail_expecting(R"("center" or "squash")", mode); });
  const std::string filter = fields.optional("interpolation", to_text).value_or("bicubic");
  return {{.fit = mode == "center" ? Fit::crop : Fit::stretch,
           .resize = before_crop(size, kept),
           .interpolation = parse_interpolation(filter)},
          size,
          fields.required("mean", to_config_numbers),
          fields.required("std", to_config_numbers)};
}

/// What a class of Transformers does, that its file does not say.
struct Processor {
  std::string_view name;
  std::optional<Fit> bare_size;  ///< What a size that is one number means.
  bool crops = false;            ///< Without "do_center_crop".
  double kept = 1;               ///< Without "crop_pct".
  int squashes_from = 0;         ///< From this size on, it neither keeps proportions nor crops.
  bool bgr = false;
};

constexpr std::array known_processors{Processor{"Beit", Fit::stretch, true},
                                      Processor{"Bit", Fit::crop, true},
                                      Processor{"CLIP", Fit::crop, true},
                                      Processor{"ConvNext", Fit::crop, true, 0.875, 384},
                                      Processor{"DeiT", Fit::stretch, true},
                                      Processor{"Levit", Fit::crop, true, 0.875},
                                      Processor{"MobileNet", Fit::crop, true},
                                      Processor{"MobileViT", Fit::crop, true, 1, 0, true},
                                      Processor{"PoolFormer", Fit::crop, true, 0.9}};

Processor processor_named_in(Fields& fields) {
  for (const char* key : {"image_processor_type", "feature_extractor_type"}) {
    const std::string name = fields.optional(key, to_text).value_or("");
    for (const Processor& processor : known_processors) {
      if (name.starts_with(processor.name)) return processor;
    }
  }
  return {};
}

void read_processor_sizes(Fields& fields, const Processor& processor, PreprocessConfig& config) {
  const auto crop_size = fields.optional("crop_size", to_picture_extent);
  const bool crops =
      fields.optional("do_center_crop", to_switch).value_or(processor.crops || crop_size);
  if (!fields.optional("do_resize", to_switch).value_or(true)) {
    if (crops) fail("it crops pictures without resizing them, which is not supported");
    return;
  }
  const Json& size = fields.at("size");
  const bool by_edge = size.contains("shortest_edge") && !size["shortest_edge"].is_null();
  if (size.is_number() && crops && !processor.bare_size)
    fail("size: one number could be the shorter side or both, and its processor is not known");
  const bool proportional = by_edge || (size.is_number() && processor.bare_size == Fit::crop);
  if ((proportional && !crops && processor.squashes_from == 0) ||
      fields.find("max_size") != nullptr ||
      (size.contains("longest_edge") && !size["longest_edge"].is_null())) {
    fail("it leaves each picture a size of its own, and a run has one size");
  }
  const Extent stated =
      within("size", [&] { return to_picture_extent(by_edge ? size["shortest_edge"] : size); });
  config.size = crops ? crop_size.value_or(stated) : stated;
  if (processor.squashes_from > 0 && stated.height >= processor.squashes_from) return;
  const double kept = fields.optional("crop_pct", to_positive_number).value_or(processor.kept);
  config.preparation.fit = proportional ? Fit::crop : Fit::stretch;
  config.preparation.resize = before_crop(stated, kept);
}

PreprocessConfig read_processor(Fields fields) {
  for (const char* step : {"do_pad", "rescale_offset", "include_top", "keep_aspect_ratio"}) {
    if (fields.optional(step, to_switch).value_or(false)) fail("{} is not supported", step);
  }
  const Processor processor = processor_named_in(fields);
  PreprocessConfig config{
      {.interpolation = fields.required("resample", to_resample),
       .bgr = fields.optional("do_flip_channel_order", to_switch).value_or(processor.bgr),
       .crop_rounds_down = true}};
  read_processor_sizes(fields, processor, config);
  // The one class that flips channels never normalises, whatever its file says.
  if (!processor.bgr && fields.optional("do_normalize", to_switch).value_or(true)) {
    config.mean = fields.required("image_mean", to_config_numbers);
    config.deviation = fields.required("image_std", to_config_numbers);
  }
  const double white =
      fields.optional("do_rescale", to_switch).value_or(true)
          ? 255 * fields.optional("rescale_factor", to_positive_number).value_or(1.0 / 255)
          : 255;
  for (double& mean : config.mean) mean /= white;
  for (double& deviation : config.deviation) deviation /= white;
  return config;
}

}  // namespace

PreprocessConfig parse_preprocess_config(std::string_view text, const Shape& input) {
  const Json root = parse_json(text);
  Fields fields(root);
  for (const char* key : {"pretrained_cfg", "data_config"}) {
    if (fields.find(key) != nullptr)
      return fields.required(key, [&](const Json& part) { return read_timm(Fields(part), input); });
  }
  if (fields.find("input_size") != nullptr) return read_timm(fields, input);
  if (fields.find("size") == nullptr && fields.find("do_resize") == nullptr) {
    fail("it says nothing of pictures: expected a preprocessor_config.json, or timm's config.json");
  }
  PreprocessConfig config = read_processor(fields);
  if (const auto size = config.size; size && ((input.height > 0 && input.height != size->height) ||
                                              (input.width > 0 && input.width != size->width))) {
    fail("it makes pictures of {}x{}, but the model takes {}x{}", size->height, size->width,
         input.height, input.width);
  }
  return config;
}

}  // namespace cnn
