// The C++ that the manuals of earlier releases show, which goes on working.

#include <doctest/doctest.h>

#include "cnn/cnn.hpp"
#include "support/colours.hpp"

namespace cnn::test {
namespace {

TEST_CASE_FIXTURE(Scratch, "the manual's classifier takes a vector of bytes") {
  const Model model = write_colour_model(*this).with_preparation(
      {.fit = cnn::Fit::crop, .resize = cnn::Extent{256, 256}});
  cnn::Session session(model, {.device = "", .precision = cnn::Precision::fp16});
  std::vector<std::uint8_t> pixels(std::size_t{3} * 32 * 32);
  pixels[1024] = 255;
  const cnn::Results results = session.classify(pixels);
  CHECK(model.class_names()[results.predictions[0].label] == "green");
  CHECK(session.batch() > 0);
  CHECK(describe_plan(model, {}).steps.size() == session.steps().size());
}

TEST_CASE_FIXTURE(Scratch, "the manual's segmenter takes a vector of floats, and is drawn") {
  constexpr std::string_view description = R"({
    "version": 1, "input": {"shape": [3, 32, 32], "mean": 128, "std": 64},
    "classes": ["one"],
    "layers": [{"name": "map", "op": "average_pool", "kernel": 16}, {"op": "dense", "outputs": 1}]
  })";
  const Model model = Model::load(write("ones.bin", bytes_of(std::vector<float>(13, 1))),
                                  write("ones.json", description))
                          .with_layers({"map"});
  cnn::Session session(model, {.purpose = cnn::Purpose::run});
  const std::vector<float> values(std::size_t{3} * 32 * 32, 1);
  const cnn::NamedTensors outputs = session.run({{"input", {{1, 3, 32, 32}, values}}});
  const cnn::HostTensor& means = outputs.at("map");
  CHECK(means.type == ValueType::float32);
  cnn::save_picture(*this / "mask.png", cnn::draw(means).front());
  CHECK(load_picture(*this / "mask.png").pixels ==
        std::vector<std::uint8_t>(std::size_t{3} * 2 * 2, 255));
}

}  // namespace
}  // namespace cnn::test
