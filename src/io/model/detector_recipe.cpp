#include "io/model/detector_recipe.hpp"

#include <array>
#include <cmath>

#include "core/fail.hpp"
#include "io/model/detector_head.hpp"
#include "io/model/preprocess_config.hpp"

namespace cnn {
namespace {

struct BoxThresholds {
  float min_score;
  std::optional<float> iou;
  std::optional<int> max_boxes;  ///< Otherwise as many as the head has rows.
};

struct DetectorLibrary {
  std::string_view name;
  BoxThresholds to_show;
  BoxThresholds for_map;
  std::optional<Fit> fit;  ///< Empty if the head does not tell how pictures are prepared.
  FitManner manner;
  bool clips = false;
};

constexpr FitManner as_opencv{.antialiased = false};

// clang-format off
constexpr DetectorLibrary
    yolov5_library{"YOLOv5", {0.25F, 0.45F, 1000}, {0.001F, 0.6F, 300}, Fit::letterbox, as_opencv, true},
    yolov8_library{"Ultralytics", {0.25F, 0.7F, 300}, {0.001F, 0.7F, 300}, Fit::letterbox, as_opencv, true},
    ultralytics_final{"Ultralytics", {0.25F}, {0.001F}, Fit::letterbox, as_opencv, true},
    ultralytics_rt_detr{"Ultralytics", {0.25F}, {0.001F}, Fit::stretch, as_opencv},
    yolox_library{"YOLOX", {0.3F, 0.45F, 1000}, {0.001F, 0.65F, 1000}, Fit::letterbox, {false, true}},
    detr_library{"DETR", {0.5F}, {0}, Fit::stretch},
    rt_detr_library{"RT-DETR", {0.5F}, {0}, Fit::stretch},
    unknown_queries{"", {0.5F}, {0}},
    unknown_final{"", {0.25F}, {0}};
// clang-format on

const DetectorLibrary& library_of(const ModelData& model, const HeadLayout& layout) {
  switch (layout.head) {
    case DetectorHead::yolov5:
      return yolov5_library;
    case DetectorHead::yolov8:
      return yolov8_library;
    case DetectorHead::yolox:
    case DetectorHead::yolox_decoded:
      return yolox_library;
    case DetectorHead::detr:
      return detr_library;
    case DetectorHead::rt_detr:
      // Others with this head, such as Deformable DETR, prepare their pictures differently.
      return layout.boxes.output == layout.scores.output ? ultralytics_rt_detr : unknown_queries;
    case DetectorHead::final:
      break;
  }
  if (const UltralyticsNotes notes(model.metadata); notes.present)
    return notes.is_rt_detr ? ultralytics_rt_detr : ultralytics_final;
  return std::ranges::count(model.graph.inputs, sizes_input, &GraphInput::name) > 0
             ? rt_detr_library
             : unknown_final;
}

void adopt_normalisation(ModelData& model, const DetectorLibrary& library,
                         const std::string& source) {
  Normalisation& normalisation = model.normalisation;
  if (normalisation.assumed) {
    PreprocessConfig config;
    if (&library == &detr_library) config = imagenet_recipe({});
    if (&library == &yolox_library) config.deviation = {1.0 / 255};
    set_normalisation(normalisation, config.mean, config.deviation);
    model.sources.normalisation = source;
  }
  // YOLOX's first release normalised its pictures, and took red first.
  const bool takes_bytes =
      normalisation.mean[0] == 0 && std::abs(normalisation.deviation[0] - 1) < 1e-3;
  model.preparation.bgr |=
      &library == &yolox_library && takes_bytes && normalisation.mean.size() == 3;
}

void adopt_fit(ModelData& model, const DetectorLibrary& library, const std::string& source) {
  Preparation& preparation = model.preparation;
  if (preparation.sizing || preparation.resize) return;
  if (model.is_open()) {
    if (&library != &detr_library)
      fail(Missing::input_size,
           "the model leaves its input's size open, and nothing says which it was trained at");
    preparation.sizing = Sizing{Sizing::Rule::shorter_side, {800, 800}, 1333};
  }
  if (preparation.fit != Fit::unstated) return;
  preparation.fit = library.fit.value();
  model.sources.fit = source;
}

DetectorClasses classes_of(ModelData& model, const HeadLayout& layout) {
  auto [names, source] = detector_names(model);
  const int count = layout.classes > 0 ? layout.classes : static_cast<int>(names.size());
  if (layout.head == DetectorHead::detr && std::ssize(names) == count + 1) names.pop_back();
  if (!names.empty() && std::ssize(names) != count) {
    fail(Missing::class_names, "read as {}, the model has {} classes, but {} names {}",
         to_string(layout.head), count, source, names.size());
  }
  model.sources.class_names = source;
  return {count, std::move(names)};
}

void check_thresholds(const DetectOptions& options, const DetectorLibrary& library) {
  for (const std::optional<float>& share : {options.min_score, options.iou}) {
    if (share && (std::isnan(*share) || *share < 0 || *share > 1))
      fail("a score or an overlap is from 0 to 1, not {}", *share);
  }
  if (options.max_boxes && *options.max_boxes < 1)
    fail("a picture cannot have at most {} boxes", *options.max_boxes);
  if (options.iou && !library.to_show.iou)
    fail("the model's boxes are final, so nothing suppresses them by their overlap; give no IoU");
}

}  // namespace

DetectorRecipe adopt_recipe(ModelData& model, const HeadLayout& layout,
                            const DetectOptions& options) {
  const DetectorLibrary& library = library_of(model, layout);
  check_thresholds(options, library);
  DetectorRecipe recipe{layout,       classes_of(model, layout), options, {}, library.manner,
                        library.clips};
  // A file that cannot be followed might have said something else.
  if (library.fit && model.preparation.obstacle.empty()) {
    const std::string source = fmt::format("the {} recipe", library.name);
    adopt_normalisation(model, library, source);
    adopt_fit(model, library, source);
  }
  model.require_normalisation();
  recipe.manner.antialiased |= model.preparation.interpolation.has_value();
  recipe.preparation = model.preparation;
  recipe.preparation.interpolation =
      model.preparation.interpolation.value_or(Interpolation::bilinear);

  const BoxThresholds& usual = options.for_map ? library.for_map : library.to_show;
  DetectOptions& chosen = recipe.options;
  chosen.head = layout.head;
  chosen.boxes = layout.format;
  chosen.min_score = options.min_score.value_or(usual.min_score);
  chosen.iou = options.iou ? options.iou : usual.iou;
  chosen.max_boxes = options.max_boxes ? options.max_boxes : usual.max_boxes;
  recipe.shown_score = std::max(*chosen.min_score, options.for_map ? library.to_show.min_score : 0);
  return recipe;
}

}  // namespace cnn
