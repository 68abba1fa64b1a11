#include "parsers.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "box_parsers.hpp"
#include "cnn/answers.hpp"
#include "cnn/error.hpp"
#include "engine/tune/tuning_table.hpp"
#include "graph/fuse.hpp"
#include "io/file/archives.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "io/images/dataset_files.hpp"
#include "io/labels/labels.hpp"
#include "io/labels/own_labels.hpp"
#include "io/model/description.hpp"
#include "io/model/safetensors.hpp"
#include "io/onnx/import.hpp"
#include "ops/conv/user/kernel_file.hpp"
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
  // Whole CIFAR records have their own shape.
  const std::uintmax_t bytes = fs::file_size(path);
  const Shape shape = bytes % 3073 == 0 || bytes % 3074 == 0 ? Shape{3, 32, 32} : Shape{3, 2, 4};
  const Dataset dataset = read_dataset({.images = {path}}, shape, ClassIndex(fuzz_classes));
  std::vector<std::byte> pixels(dataset.images->size() * dataset.images->bytes_per_image());
  dataset.images->read(0, pixels);
}

void expect_classes(const std::vector<int>& labels, std::size_t count) {
  expect(labels.size() == count, "not one label for each image");
  expect(std::ranges::min(labels) >= 0 && std::ranges::max(labels) < 3, "a label is no class");
}

void parse_labels(const fs::path& path) {
  const std::vector<fs::path> numbered{"set/a/7.png", "set/a/8.png", "set/b/9.png"};
  const ClassIndex classes(fuzz_classes);
  for (const auto& pictures : {std::vector<fs::path>(), numbered}) {
    const LabelReadings found =
        read_labels(unpack_labels(path), classes, {.total = 3, .pictures = pictures});
    expect_classes(found.labels, 3);
    Results results{.classes = 3};
    for (const int label : found.labels) results.predictions.push_back({label});
    weigh_readings(found.labels, found, results);
  }
}

/// The names also serve as those of folders, for a model that has them and for one that has none.
void parse_classes(const fs::path& path) {
  const std::vector<std::string> names = read_class_names(path);
  std::vector<fs::path> pictures;
  pictures.reserve(names.size());
  for (const std::string& name : names) pictures.emplace_back("set/" + name + "/1.png");
  for (const auto& known : {numbered_classes(names.size()), names}) {
    OwnLabels own;
    own.add_pictures(pictures, {}, ClassIndex(known));
    const std::vector<int>& labels = own.all.labels;
    expect(labels.size() == pictures.size(), "not one label for each picture");
    for (const int label : labels)
      expect(std::cmp_less(label, names.size()), "a label is no class");
  }
}

void parse_answers(const fs::path& path) {
  if (holds_logits(path)) {
    expect(read_logits(path, 3, 2).size() == 6, "not one logit for each image and class");
    return;
  }
  const std::vector<Prediction> answers = read_answers(path, fuzz_classes, 2);
  for (const std::size_t image : find_mismatches(answers, answers))
    expect(!std::isfinite(answers[image].confidence), "an answer differs from itself");
}

void parse_tuning(const fs::path& path) {
  const std::string saved = TuningTable::parse(InputFile(path).head(limits::json_bytes)).to_json();
  expect(TuningTable::parse(saved).to_json() == saved, "a tuning table changed on saving");
}

void parse_kernel(const fs::path& path) {
  const KernelFile file("mine.cl", read_text(InputFile(path)));
  const Variables layer{{"INPUTS", 3}, {"OUTPUTS", 64}, {"HEIGHT", 8}, {"WIDTH", 8}, {"IMAGES", 2}};
  expect(file.scratch(layer) != 0, "an empty scratch buffer");
  for (const KernelFile::Call& call : file.calls())
    expect(std::ranges::min(file.sizes(call, layer, 256).global) > 0, "an empty launch");
}

}  // namespace

const std::map<std::string, Parser>& parsers() {
  static const std::map<std::string, Parser> all{
      {"answers", parse_answers}, {"description", parse_model_json},
      {"labels", parse_labels},   {"npy", parse_images},
      {"onnx", parse_onnx},       {"safetensors", parse_safetensors},
      {"picture", parse_picture}, {"preprocess", parse_preprocess},
      {"tuning", parse_tuning},   {"classes", parse_classes},
      {"kernel", parse_kernel},   {"archives", parse_images},
      {"coco", parse_coco},       {"yolo", parse_yolo}};
  return all;
}

}  // namespace cnn::test
