#include "parsers.hpp"

#include <algorithm>
#include <stdexcept>

#include "cnn/answers.hpp"
#include "cnn/error.hpp"
#include "engine/tune/tuning_table.hpp"
#include "graph/fuse.hpp"
#include "io/file/limits.hpp"
#include "io/images/dataset_files.hpp"
#include "io/labels/labels.hpp"
#include "io/model/description.hpp"
#include "io/model/safetensors.hpp"
#include "io/onnx/import.hpp"
#include "picture_parsers.hpp"

namespace cnn::test {
namespace {

namespace fs = std::filesystem;

const std::vector<std::string> fuzz_classes{"red", "sea green", "blue"};

void expect(bool holds, const char* otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

void parse_model_json(const fs::path& path) {
  const std::string saved =
      describe(parse_description(InputFile(path).contents(limits::json_bytes)));
  try {
    expect(describe(parse_description(saved)) == saved, "a description changed on saving");
  } catch (const InputError& error) {
    expect(false, error.what());
  }
}

void parse_safetensors(const fs::path& path) {
  const ModelData model = read_safetensors(InputFile(path), std::nullopt);
  model.check();
  fuse(model.graph);
}

void parse_onnx(const fs::path& path) { fuse(read_onnx(path).graph); }

void parse_images(const fs::path& path) {
  const Dataset dataset = read_dataset({.images = {path}}, {3, 2, 4}, ClassIndex(fuzz_classes));
  std::vector<std::byte> pixels(dataset.images->size() * dataset.images->bytes_per_image());
  dataset.images->read(0, pixels);
}

void parse_labels(const fs::path& path) {
  const std::vector<fs::path> pictures{"set/a/7.png", "set/a/8.png", "set/b/9.png"};
  const ClassIndex classes(fuzz_classes);
  for (const auto& named : {std::vector<fs::path>(), pictures}) {
    const std::vector<int> labels = read_labels(path, classes, 3, named);
    expect(labels.size() == 3, "not one label for each image");
    expect(std::ranges::min(labels) >= 0 && std::ranges::max(labels) < 3, "a label is no class");
  }
}

void parse_answers(const fs::path& path) {
  const std::vector<Prediction> answers = read_answers(path, fuzz_classes, 2);
  expect(find_mismatches(answers, answers).empty(), "answers differ from themselves");
}

void parse_tuning(const fs::path& path) {
  const std::string saved = TuningTable::parse(InputFile(path).head(limits::json_bytes)).to_json();
  expect(TuningTable::parse(saved).to_json() == saved, "a tuning table changed on saving");
}

}  // namespace

const std::map<std::string, Parser>& parsers() {
  static const std::map<std::string, Parser> all{
      {"answers", parse_answers}, {"description", parse_model_json},
      {"labels", parse_labels},   {"npy", parse_images},
      {"onnx", parse_onnx},       {"safetensors", parse_safetensors},
      {"picture", parse_picture}, {"preprocess", parse_preprocess},
      {"tuning", parse_tuning}};
  return all;
}

}  // namespace cnn::test
