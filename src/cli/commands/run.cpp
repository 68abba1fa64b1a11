#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "cnn/error.hpp"
#include "cnn/output_file.hpp"
#include "cnn/tensor_files.hpp"
#include "commands/commands.hpp"
#include "commands/drawings.hpp"
#include "commands/dumps.hpp"
#include "commands/inputs.hpp"
#include "output/json.hpp"
#include "output/profile.hpp"
#include "output/provenance.hpp"
#include "output/terminal.hpp"

namespace cnn::cli {
namespace {

using Paths = std::vector<std::filesystem::path>;

/// What the model is run on.
struct Feed {
  NamedTensors tensors;
  Paths files;
  std::vector<std::string> warnings;
  Json preparation = Json::object();  ///< Of images, as in the main job's summary.
  std::vector<Row> preparation_rows;
};

/// The files of one output.
struct Destination {
  std::string name;
  std::filesystem::path array;
  Paths pictures;
  std::optional<Drawings> drawings;
};

/// An argument is NAME=FILE, or a file alone for the first input that has none yet.
Feed read_arrays(const std::vector<std::string>& arguments, const std::vector<TensorInfo>& inputs) {
  Feed feed;
  const auto take = [&](const std::string& name, const std::string& file) {
    if (feed.tensors.contains(name))
      throw InputError(fmt::format("{}: the input '{}' is given twice", file, name));
    feed.tensors[name] = load_tensor(feed.files.emplace_back(file));
  };
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    const auto named = std::ranges::find_if(
        inputs, [&](const TensorInfo& input) { return argument.starts_with(input.name + '='); });
    const std::size_t equals = named != inputs.end() ? named->name.size() : argument.find('=');
    std::error_code ignored;
    if (equals == std::string::npos ||
        (named == inputs.end() && std::filesystem::exists(argument, ignored))) {
      unnamed.push_back(argument);
    } else {
      take(argument.substr(0, equals), argument.substr(equals + 1));
    }
  }
  for (const std::string& file : unnamed) {
    const auto unfed = std::ranges::find_if(
        inputs, [&](const TensorInfo& input) { return !feed.tensors.contains(input.name); });
    if (unfed == inputs.end())
      throw InputError(fmt::format("{}: the model has only {} input(s)", file, inputs.size()));
    take(unfed->name, file);
  }
  return feed;
}

Feed read_images(Options options, const Model& model) {
  options.dataset.labelled = false;
  const Dataset dataset = load_dataset(options, model);
  Feed feed{.files = dataset.files, .warnings = dataset.warnings};
  feed.preparation = preparation_json(model, dataset);
  feed.preparation_rows = preparation_rows(model, dataset);
  feed.tensors[model.inputs().front().name] = to_tensor(*dataset.images, model);
  return feed;
}

std::vector<Destination> destinations_for(const Model& model, int images, const Options& options) {
  std::vector<Destination> destinations;
  const auto stems = file_stems(model);
  for (const TensorInfo& output : model.outputs()) {
    const std::string& stem = stems.at(output.name);
    Destination& destination = destinations.emplace_back(
        Destination{output.name, options.output_folder / (stem + (options.raw ? ".bin" : ".npy"))});
    if (!options.drawing || output.batch_axis != 0 || output.shape.empty() ||
        output.shape.front() != 1 || !is_drawable(output.shape, *options.drawing)) {
      continue;
    }
    destination.drawings.emplace(model, output, options);
    for (int image = 0; image < images; ++image)
      destination.pictures.push_back(options.output_folder / fmt::format("{}-{}.png", stem, image));
  }
  if (options.drawing && std::ranges::all_of(destinations, &Paths::empty, &Destination::pictures))
    throw InputError("--png: no output of the model has the shape of a picture or a mask");
  return destinations;
}

void prepare_folder(const Options& options, const Model& model, const Feed& feed,
                    const std::vector<Destination>& destinations) {
  std::error_code error;
  std::filesystem::create_directories(options.output_folder, error);
  if (error) {
    throw InputError(fmt::format("{}: cannot make the folder: {}", options.output_folder.string(),
                                 error.message()));
  }
  std::vector<PlannedOutput> outputs;
  for (const Destination& destination : destinations) {
    outputs.push_back({destination.array, options.raw ? OutputKind::data : OutputKind::tensor});
    for (const std::filesystem::path& picture : destination.pictures)
      outputs.push_back({picture, OutputKind::picture});
  }
  Paths inputs = input_files(options, {.files = feed.files});
  std::ranges::copy(model.onnx_files(), std::back_inserter(inputs));
  cnn::check_outputs(outputs, inputs, options.force);
}

Json save_output(const Destination& destination, const HostTensor& tensor, const Options& options) {
  (options.raw ? save_dump : save_tensor)(destination.array, tensor);
  Json entry{{"name", destination.name},
             {"shape", tensor.shape},
             {"type", to_string(options.raw ? ValueType::float32 : tensor.type)},
             {"file", destination.array.string()}};
  for (const std::filesystem::path& picture : destination.pictures)
    entry["pictures"].push_back(picture.string());
  return entry;
}

void save_drawings(const Destination& destination, const HostTensor& tensor) {
  if (!destination.drawings) return;
  const std::vector<Picture> pictures = destination.drawings->of(tensor);
  for (std::size_t image = 0; image < pictures.size(); ++image)
    save_picture(destination.pictures.at(image), pictures[image]);
}

void print_outputs(const Json& report) {
  Table table{"<<<<", {{"Output", "Type", "Shape", "File"}}};
  for (const Json& output : report["outputs"]) {
    const std::size_t pictures = output.value("pictures", Json::array()).size();
    table.rows.push_back(
        {output["name"], output["type"],
         fmt::format("[{}]", fmt::join(output["shape"].get<std::vector<int>>(), ", ")),
         output["file"].get<std::string>() +
             (pictures > 0 ? fmt::format(" and {} PNG", pictures) : "")});
  }
  print_paragraph(table);
}

Table run_facts(const Options& options, const Model& model, const Feed& feed) {
  Table facts{"<<", {{"Model:", model_name(options)}}};
  std::ranges::copy(feed.preparation_rows, std::back_inserter(facts.rows));
  const auto& calibration = model.calibration();
  if (calibration && options.session.precision == Precision::int8)
    facts.rows.push_back({"Calibration:", to_string(*calibration)});
  return facts;
}

void print_run(const Json& report, const Table& facts) {
  if (!report["outputs"].empty()) print_outputs(report);
  print_table(facts);
  fmt::print("{} image(s) in {:.3f} s, in {} on {}, with {}\n", report["images"].get<int>(),
             report["elapsed_seconds"].get<double>(), report["precision"].get<std::string>(),
             report["device"].get<std::string>(), report["path"].get<std::string>());
  if (report.contains("expect")) Dumps::print(report["expect"]);
}

void check_run_options(const Options& options) {
  if (options.output_folder.empty() && options.dumps_folder.empty())
    throw InputError("--output is required, unless --expect is given");
  if (options.arrays.empty() && options.dataset.images.empty())
    throw InputError("run needs --input or --images");
  if (!options.dataset.images.empty() || !options.calibration.empty()) return;
  if (!options.mean.empty() || !options.deviation.empty() || options.floats)
    throw InputError("--mean, --std and --floats are for --images: tensors are not normalised");
  // --png undoes --bgr in what it draws.
  if (options.resize || options.letterbox || options.stretch || options.interpolation ||
      (options.bgr && !options.drawing)) {
    throw InputError(
        "the options for pictures are for --images: tensors are not resized or reordered");
  }
}

}  // namespace

ExitStatus run_model(const Options& options) {
  using Seconds = std::chrono::duration<double>;
  const auto start = std::chrono::steady_clock::now();
  check_run_options(options);
  Model model = options.arrays.empty() ? load_model(options) : load_open_model(options);
  Feed feed = options.arrays.empty() ? read_images(options, model)
                                     : read_arrays(options.arrays, model.inputs());
  model = model.sized_for(feed.tensors);
  std::vector<std::string> layers = options.layers;
  std::optional<Dumps> dumps;
  if (!options.dumps_folder.empty()) {
    dumps.emplace(options.dumps_folder, model);
    std::ranges::copy(dumps->layers(), std::back_inserter(layers));
    std::ranges::copy(dumps->files(), std::back_inserter(feed.files));
    std::ranges::copy(dumps->warnings(), std::back_inserter(feed.warnings));
    print_warnings(dumps->warnings());
  }
  if (!layers.empty()) model = model.with_layers(layers).sized_for(feed.tensors);
  const int images = feed.tensors.at(model.inputs().front().name).shape.front();
  std::vector<Destination> destinations;
  if (!options.output_folder.empty()) {
    destinations = destinations_for(model, images, options);
    prepare_folder(options, model, feed, destinations);
  }

  SessionOptions settings = options.session;
  settings.purpose = Purpose::run;
  settings.expected_images = images;
  settings.progress = progress_bar();
  const Model ready_model = calibrated(model, options);
  Session session(ready_model, settings);
  const auto ready = std::chrono::steady_clock::now();
  const NamedTensors outputs = session.run(feed.tensors);

  Json report{{"images", images},
              {"device", session.device().name},
              {"precision", to_string(session.precision())},
              {"path", session.path()},
              {"batch", session.batch()},
              {"setup_seconds", Seconds(ready - start).count()},
              {"elapsed_seconds", Seconds(std::chrono::steady_clock::now() - ready).count()},
              {"warnings", feed.warnings},
              {"model", provenance_json(options)["model"]},
              {"outputs", Json::array()}};
  report.update(feed.preparation);
  report.update(calibration_json(ready_model, session.precision()));
  for (const Destination& destination : destinations)
    report["outputs"].push_back(save_output(destination, outputs.at(destination.name), options));
  // After all the arrays, so that an output that cannot be drawn loses none of them.
  for (const Destination& destination : destinations)
    save_drawings(destination, outputs.at(destination.name));
  if (dumps) report["expect"] = dumps->compare(model, feed.tensors, outputs, session.precision());
  if (settings.profile) report["profile"] = profile_json(session.steps(), images);
  if (options.json) {
    print_json(report);
  } else {
    if (settings.profile) print_paragraph(profile_table(report["profile"]));
    print_run(report, run_facts(options, ready_model, feed));
  }
  return !dumps || report["expect"]["passed"] ? ExitStatus::success : ExitStatus::check_failed;
}

}  // namespace cnn::cli
