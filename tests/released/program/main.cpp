// A program written against release 0.1, which must build and pass against every later one. Never
// edit it to follow a change in the library. It writes its files into the current folder.

#include <algorithm>
#include <array>
#include <cmath>
#include <cnn/answers.hpp>
#include <cnn/benchmark.hpp>
#include <cnn/bundled.hpp>
#include <cnn/calibrate.hpp>
#include <cnn/convolution.hpp>
#include <cnn/dataset.hpp>
#include <cnn/device.hpp>
#include <cnn/error.hpp>
#include <cnn/images.hpp>
#include <cnn/metrics.hpp>
#include <cnn/model.hpp>
#include <cnn/output_file.hpp>
#include <cnn/peak.hpp>
#include <cnn/picture.hpp>
#include <cnn/precision.hpp>
#include <cnn/progress.hpp>
#include <cnn/result_files.hpp>
#include <cnn/results.hpp>
#include <cnn/session.hpp>
#include <cnn/shape.hpp>
#include <cnn/team.hpp>
#include <cnn/tune.hpp>
#include <cnn/verify.hpp>
#include <cnn/weight_type.hpp>
#include <cnn/window.hpp>
#include <iostream>

namespace {

namespace fs = std::filesystem;

int checks = 0;
int failures = 0;

void expect(bool holds, int line = __builtin_LINE()) {
  ++checks;
  if (holds) return;
  ++failures;
  std::cerr << __FILE__ << ':' << line << ": failed\n";
}

bool near(double value, double expected, double tolerance = 1e-5) {
  return std::abs(value - expected) <= tolerance;
}

template <class Failure, class Work>
bool throws(const Work& work) {
  try {
    work();
  } catch (const Failure& failure) {
    return *failure.what() != '\0';
  }
  return false;
}

template <class Values>
fs::path write(const fs::path& path, const Values& values) {
  cnn::OutputFile file(path);
  file.write_values(values);
  file.commit();
  return path;
}

/// Its logits are an image's mean red, green and blue, each as (byte - 128) / 64.
cnn::Model colour_model() {
  constexpr std::string_view description = R"({"version": 1, "classes": ["red", "green", "blue"],
      "input": {"shape": [3, 4, 4], "mean": 128, "std": 64}, "layers": [
      {"op": "average_pool", "kernel": 4}, {"name": "mix", "op": "dense", "outputs": 3}]})";
  constexpr std::array<float, 12> identity_then_bias{1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0};
  return cnn::Model::load(write("colours.bin", identity_then_bias),
                          write("colours.json", description));
}

/// Image n is 192 in channel n % 3 and 64 in the others, so its logits are 1 and -1.
class Colours final : public cnn::ImageSource {
 public:
  [[nodiscard]] std::size_t size() const override { return 4; }
  [[nodiscard]] cnn::Shape shape() const override { return {3, 4, 4}; }
  [[nodiscard]] cnn::PixelType pixel_type() const override { return cnn::PixelType::uint8; }

  void read(std::size_t first, std::span<std::byte> pixels) const override {
    for (std::size_t at = 0; at < pixels.size(); ++at) {
      const bool lit = at / 16 % 3 == (first + at / bytes_per_image()) % 3;
      pixels[at] = lit ? std::byte{192} : std::byte{64};
    }
  }
};

constexpr double colour_confidence = 0.786986;
const std::vector<int> colour_labels{0, 1, 2, 0};
const cnn::SessionOptions batch_of_4{.batch = 4};

bool finds_the_colours(const cnn::Results& results, double tolerance = 1e-5) {
  bool right = results.predictions.size() == 4 && results.classes == 3;
  for (std::size_t image = 0; right && image < 4; ++image) {
    const auto [label, confidence] = results.predictions[image];
    right = label == colour_labels[image] && near(confidence, colour_confidence, tolerance) &&
            near(results.logits_of(image)[label], 1, tolerance);
  }
  return right;
}

void use_plain_types() {
  const auto [channels, height, width] = cnn::Shape{3, 5, 7};
  const cnn::Shape shape{.channels = channels, .height = height, .width = width};
  expect(shape.size() == 105 && shape.pixels() == 35 && to_string(shape) == "3x5x7");

  const auto [size, stride, dilation, padding] = cnn::same_3x3;
  const auto [top, left, bottom, right] = padding;
  expect(size.area() == 9 && stride == dilation && top + left + bottom + right == 4);
  const cnn::Window wide{{3, 3}, {1, 1}, {2, 2}, {}};
  expect(wide.span() == cnn::Extent{5, 5} && wide.same_padding(shape) == cnn::Padding{2, 2, 2, 2});
  const auto [rows, columns] = cnn::halving_2x2.positions(shape);
  expect(rows == 2 && columns == 3);

  for (const cnn::Precision precision : cnn::all_precisions) {
    expect(cnn::parse_precision(to_string(precision)) == precision);
  }
  static_assert(size_of(cnn::PixelType::float32) == 4);
}

void use_errors() {
  expect(throws<cnn::InputError>([] { cnn::parse_precision("fp7"); }));
  expect(throws<cnn::Error>([] { cnn::Model::load("absent.bin"); }));
  expect(throws<std::runtime_error>([] { cnn::find_device("no such device"); }));
  expect(throws<cnn::Error>([] { throw cnn::DeviceError("ours"); }));
  expect(throws<cnn::Error>([] { throw cnn::InputError(std::string("ours")); }));
  const std::array<fs::path, 1> same{"colours.bin"};
  expect(throws<cnn::InputError>([&] { cnn::check_outputs(same, same); }));
}

void use_devices() {
  const cnn::DeviceInfo device = cnn::find_device();
  const auto& [index, name, platform, driver, kind, units, clock, memory, precisions] = device;
  expect(cnn::list_devices().at(index).name == name && !platform.empty() && !driver.empty());
  expect(units > 0 && clock >= 0 && memory > 0 && precisions.at(0) == cnn::Precision::fp32);
  expect(cnn::find_device(to_string(kind)).kind == kind);
  expect(to_string(cnn::DeviceKind::gpu) == "gpu");
  expect(cnn::find_devices("all").size() == cnn::list_devices().size());
  expect(cnn::measure_peak(device) > 1e6);
}

void use_models(const cnn::Model& model) {
  expect(model.input_shape() == cnn::Shape{3, 4, 4} && model.class_names().at(2) == "blue");
  expect(!model.normalisation_is_assumed() && model.onnx_files().empty());
  const fs::path names = write("names.txt", std::string_view("r\ng\nb\n"));
  expect(model.with_class_names_from(names).class_names().at(1) == "g");

  model.save("small.safetensors", cnn::WeightType::int8);
  cnn::Session reloaded(cnn::Model::load("small.safetensors"), batch_of_4);
  expect(finds_the_colours(reloaded.classify(Colours())));

  cnn::Session unscaled(model.with_normalisation(std::array{0.0}, std::array{1.0}), batch_of_4);
  expect(near(unscaled.classify(Colours()).logits.at(0), 192.0 / 255));

  const cnn::Model bundled = cnn::Model::bundled();
  expect(bundled.input_shape() == cnn::Shape{3, 32, 32} && bundled.class_names().at(3) == "cat");
  expect(exists(cnn::bundled::weights()) && exists(cnn::bundled::description()));
  const auto [images, files, labels, warnings] =
      cnn::open_dataset({.images = {cnn::bundled::sample()}}, bundled);
  expect(images->size() == 20 && files.size() == 20 && labels.back() == 9 && warnings.empty());
}

void use_sessions(const cnn::Model& model) {
  int reports = 0;
  const cnn::Progress progress = [&](std::string_view, std::size_t, std::size_t) { ++reports; };
  cnn::Session first(model, {"", cnn::Precision::fp32, 4, 0, "", true, true, {}, progress});
  cnn::Session session = std::move(first);
  expect(session.batch() == 4 && session.precision() == cnn::Precision::fp32);
  expect(session.device().name == cnn::find_device().name && !session.path().empty());
  expect(session.device_bytes() >= 48 && reports > 0);

  std::vector<std::uint8_t> bytes(4 * Colours().bytes_per_image());
  Colours().read(0, std::as_writable_bytes(std::span(bytes)));
  std::vector<float> floats(bytes.begin(), bytes.end());
  for (float& value : floats) value = (value - 128) / 64;
  expect(finds_the_colours(session.classify(bytes)));
  expect(finds_the_colours(session.classify(floats)));

  const auto [predictions, classes, logits, seconds, warnings, images_by_device, timeline] =
      session.classify(Colours());
  expect(logits.size() == predictions.size() * classes && seconds > 0 && warnings.empty());
  expect(images_by_device == std::vector<std::size_t>{4});
  const auto& [event, device, lane, start, duration] = timeline.at(0);
  expect(!event.empty() && device == session.device().index && !lane.empty());
  expect(start + duration >= 0);

  double flops = 0;
  for (const auto& [name, algorithm, settings, output, step_flops, time] : session.steps()) {
    expect(!name.empty() && !algorithm.empty() && output.channels == 3 && time >= 0);
    flops += step_flops;
  }
  expect(flops == 18);
  expect(session.time_resident(Colours(), 2, 3).at(2) > 0);

  cnn::Team team(model, {.device = "0", .batch = 4, .expected_images = 4});
  expect(team.sessions().size() == 1 && finds_the_colours(team.classify(Colours())));
  cnn::Session integers(cnn::calibrate(model, Colours(), batch_of_4),
                        {.precision = cnn::Precision::int8, .batch = 4});
  expect(finds_the_colours(integers.classify(Colours()), 0.02));
}

void use_result_files(const cnn::Model& model) {
  cnn::save_images("images.bin", Colours(), model);
  cnn::save_labels("labels.bin", {0, 1, 2, 1});
  const cnn::Dataset dataset =
      cnn::open_dataset({{"images.bin"}, "labels.bin", 4, cnn::ImageFormat::floats}, model);
  const cnn::Results results = cnn::Session(model, batch_of_4).classify(*dataset.images);
  expect(finds_the_colours(results) && dataset.accuracy(results) == 0.75);

  const cnn::Metrics metrics = cnn::evaluate(results, dataset.labels, 3);
  expect(metrics.accuracy() == 0.75 && metrics.top_k_accuracy() == 1);
  expect(metrics.confused(1, 0) == 1 && metrics.mistakes == std::vector<std::size_t>{3});
  const auto [labelled, predicted, correct] = metrics.classes.at(0);
  expect(labelled == 1 && predicted == 2 && correct == 1);
  expect(metrics.classes[0].precision() == 0.5 && metrics.classes[1].recall() == 0.5);
  expect(cnn::top_classes(results, 2, 2).at(0).label == 2);

  cnn::save_logits("logits.npy", results);
  expect(fs::file_size("logits.npy") == 128 + 12 * sizeof(float));
  cnn::save_predictions("answer.txt", results, dataset, model.class_names());
  std::vector<cnn::Prediction> answers = cnn::read_answers("answer.txt", model.class_names(), 4);
  answers.at(1).confidence += 2 * cnn::confidence_tolerance;
  expect(cnn::find_mismatches(results.predictions, answers) == std::vector<std::size_t>{1});
}

void use_pictures(const cnn::Model& model) {
  const auto [shape, pixels] =
      cnn::load_picture(write("green.png", cnn::encode_png(Colours(), 1, model)));
  expect(shape == cnn::Shape{3, 4, 4} && pixels.at(0) == 64 && pixels.at(1) == 192);
  cnn::save_picture("copy.png", {shape, pixels});
  expect(cnn::load_picture("copy.png").pixels == pixels);
  const auto [size, weights] =
      cnn::load_picture_kernel(write("kernel.txt", std::string_view("1 1/2 3\n")));
  expect(size == cnn::Extent{1, 3} && weights == std::vector<float>{1, 0.5, 3});
}

void use_measurements(const cnn::Model& model) {
  const auto steps = cnn::verify(model, *cnn::random_images(model.input_shape(), 4), batch_of_4);
  expect(!steps.empty() && std::ranges::all_of(steps, &cnn::StepCheck::passed));
  for (const auto& [name, algorithm, error, tolerance] : steps) expect(error <= tolerance);

  const cnn::Benchmark run = cnn::run_benchmark(model, Colours(), {batch_of_4, 2, 8, {0, 1, 2, 1}});
  expect(run.batch == 4 && run.job_images == 8 && run.accuracy == 0.75);
  const auto [median, fastest, slowest] = run.resident;
  expect(0 < fastest && fastest <= median && median <= slowest && run.latency.spread() >= 0);
  expect(run.resident_images_per_second() == 4 / median && run.job_images_per_second() > 0);

  const auto [device, batch, layers, file, warnings] =
      cnn::tune(model, {.session = {.batch = 4, .tuning_file = "tuning.json"},
                        .seconds = 0.5,
                        .workspace_bytes = 0});
  expect(batch == 4 && exists(file) && warnings.empty() && device.name == run.device.name);
  const auto& [name, shape, contenders] = layers.at(layers.size() - 1);
  const auto& [algorithm, settings, seconds, workspace_bytes] = contenders.at(0);
  expect(shape.starts_with("fp32") && !algorithm.empty() && seconds > 0 && workspace_bytes == 0);
}

void use_convolution() {
  namespace conv = cnn::conv;
  conv::Problem problem{.batch = 1,
                        .input = {1, 3, 3},
                        .outputs = 1,
                        .window = {.size = {2, 2}},
                        .padding_rule = conv::PaddingRule::valid,
                        .groups = 1,
                        .low = 0,
                        .high = 10,
                        .direction = conv::Direction::forward,
                        .type = conv::Type::fp32,
                        .source_order = conv::Order::nchw,
                        .result_order = conv::Order::nhwc,
                        .filter_order = conv::FilterOrder::hwio};
  expect(conv::output_shape(problem) == cnn::Shape{1, 2, 2});
  const auto [method, seconds, workspace_bytes] = conv::search(problem).at(0);
  const auto& [algorithm, settings] = method;
  const conv::Options options{.device = "", .queue = nullptr, .method = {algorithm, settings}};
  expect(seconds > 0 && workspace_bytes == conv::workspace_bytes(problem, options));

  const std::vector<float> source{1, 2, 3, 4, 5, 6, 7, 8, 9};
  const std::vector<float> ones(4, 1);
  const std::vector<float> bias{-15};
  conv::Convolver convolver(problem, ones, bias, options);
  std::vector<float> result(convolver.result_size());
  convolver.run(source, result);
  expect(convolver.source_size() == 9 && convolver.algorithm() == algorithm);
  expect(result == std::vector<float>{0, 1, 9, 10});

  problem.type = conv::Type::uint8;
  problem.high = 255;
  problem.fixed_point = {1, 0, 100, 1, 1};
  const std::vector<std::uint8_t> levels(source.begin(), source.end());
  const std::vector<std::uint8_t> filter(4, 1);
  std::vector<std::uint8_t> halves(4);
  conv::Convolver(problem, filter).run(levels, halves);
  expect(halves == std::vector<std::uint8_t>{104, 106, 110, 112});
}

}  // namespace

int main() {
  const cnn::Model model = colour_model();
  use_plain_types();
  use_errors();
  use_devices();
  use_models(model);
  use_sessions(model);
  use_result_files(model);
  use_pictures(model);
  use_measurements(model);
  use_convolution();
  std::cout << checks - failures << " of " << checks << " checks passed\n";
  return failures == 0 ? 0 : 1;
}
