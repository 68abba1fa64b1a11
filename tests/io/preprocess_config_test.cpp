#include "io/model/preprocess_config.hpp"

#include <string>

#include "support/refusal.hpp"

namespace cnn::test {
namespace {

PreprocessConfig from_processor(const std::string& members, const Shape& input = {3, 0, 0}) {
  return parse_preprocess_config(
      R"({"resample": 3, "image_mean": [0.5, 0.4, 0.3], "image_std": 0.25, )" + members + "}",
      input);
}

bool resizes(const PreprocessConfig& config, Fit fit, Extent first, Extent size) {
  return config.preparation.fit == fit && config.size() == size &&
         config.preparation.resize.value_or(size) == first;
}

TEST_CASE("a size in a preprocessor's file means what its class takes it for") {
  const std::string convnext = R"("feature_extractor_type": "ConvNextFeatureExtractor", )";
  CHECK(resizes(from_processor(convnext + R"("size": 224, "crop_pct": 0.875)"), Fit::crop,
                {256, 256}, {224, 224}));
  CHECK(resizes(from_processor(convnext + R"("size": {"shortest_edge": 384})"), Fit::stretch,
                {384, 384}, {384, 384}));
  CHECK(resizes(from_processor(R"("size": 224)"), Fit::stretch, {224, 224}, {224, 224}));
  CHECK(resizes(from_processor(R"("size": {"height": 256, "width": 200}, "crop_size": 192)"),
                Fit::stretch, {256, 200}, {192, 192}));
  CHECK(resizes(from_processor(R"("size": {"shortest_edge": 256}, "crop_size": 224)"), Fit::crop,
                {256, 256}, {224, 224}));
}

PreprocessConfig from_class(const std::string& name, const std::string& members = R"("a": 0)") {
  return parse_preprocess_config(
      R"({"image_processor_type": ")" + name + R"(ImageProcessor", )" + members + "}", {3, 0, 0});
}

TEST_CASE("what a preprocessor's file leaves out is its class's default") {
  CHECK(resizes(from_class("CLIP", R"("size": 256)"), Fit::crop, {256, 256}, {224, 224}));
  CHECK(resizes(from_class("DeiT"), Fit::stretch, {256, 256}, {224, 224}));
  CHECK(resizes(from_class("Beit", R"("size": 384)"), Fit::stretch, {384, 384}, {384, 384}));
  CHECK(resizes(from_class("Levit"), Fit::crop, {256, 256}, {224, 224}));
  CHECK(
      resizes(from_class("Levit", R"("size": [224, 224])"), Fit::stretch, {224, 224}, {224, 224}));
  CHECK(resizes(from_class("PoolFormer"), Fit::crop, {248, 248}, {224, 224}));
  CHECK(from_class("ViT").preparation.interpolation == Interpolation::bilinear);
  CHECK(from_class("RTDetr").mean == std::vector{0.0});
  CHECK(from_class("EfficientNet").deviation == std::vector{0.25, 0.25, 0.25});
  CHECK(from_class("MobileViT").preparation.bgr);
  CHECK_FALSE(from_class("ViT", R"("do_flip_channel_order": true)").preparation.bgr);
}

TEST_CASE("some classes give each picture a size of its own") {
  const Preparation detr = from_class("Detr").preparation;
  CHECK(detr.size_for({480, 640}) == Extent{800, 1066});
  CHECK(detr.size_for({1000, 300}) == Extent{1333, 400});
  const std::string depth = R"("size": 518, "keep_aspect_ratio": true, "ensure_multiple_of": 14)";
  CHECK(from_class("DPT", depth).preparation.size_for({480, 640}) == Extent{518, 686});
}

TEST_CASE("a preprocessor's scale and normalisation become one") {
  CHECK(from_processor(R"("size": 8)").mean == std::vector{0.5, 0.4, 0.3});
  CHECK(from_processor(R"("size": 8, "do_normalize": false)").deviation == std::vector{1.0});
  CHECK(from_processor(R"("size": 8, "do_rescale": false)").deviation == std::vector{0.25 / 255});
  CHECK(from_processor(R"("size": 8, "do_flip_channel_order": true)").preparation.bgr);
}

TEST_CASE("timm's share of a picture follows the model's size") {
  const std::string config = R"({"pretrained_cfg": {"input_size": [3, 224, 224], "crop_pct": 0.95,
      "test_input_size": [3, 288, 288], "test_crop_pct": 1.0, "mean": [0.5], "std": [0.2]}})";
  CHECK(resizes(parse_preprocess_config(config, {3, 0, 0}), Fit::crop, {235, 235}, {224, 224}));
  CHECK(resizes(parse_preprocess_config(config, {3, 288, 288}), Fit::crop, {288, 288}, {288, 288}));
  CHECK(resizes(parse_preprocess_config(config, {3, 160, 160}), Fit::crop, {168, 168}, {160, 160}));
}

TEST_CASE("a preparation that cannot be followed is refused") {
  CHECK_REFUSED(from_processor(R"("size": 224)", {3, 32, 32}),
                "224x224, but the model takes 32x32");
  CHECK_REFUSED(from_processor(R"("size": 256, "crop_size": 224)"), "shorter side or both");
  CHECK_REFUSED(from_class("Owlv2"), "Owlv2ImageProcessor");
  CHECK_REFUSED(from_class("RTDetr", R"("do_pad": true, "pad_size": 800)"),
                "do_pad is not supported");
  CHECK_REFUSED(from_processor(R"("size": 8, "crop_pct": 0.9)"), "depends on its class");
  CHECK_REFUSED(from_class("ConvNext", R"("size": 8, "crop_pct": 0)"),
                "crop_pct: expected a positive");
  CHECK_REFUSED(parse_preprocess_config(R"({"size": 224})", {3, 0, 0}),
                "leaves resample to its class");
  CHECK_REFUSED(parse_preprocess_config(R"({"id2label": {}})", {3, 0, 0}),
                "says nothing of pictures");
}

}  // namespace
}  // namespace cnn::test
