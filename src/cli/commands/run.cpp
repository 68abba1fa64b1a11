#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <set>

#include "cnn/error.hpp"
#include "commands/commands.hpp"
#include "commands/dumps.hpp"
#include "commands/inputs.hpp"
#include "commands/run_feed.hpp"
#include "commands/run_outputs.hpp"
#include "output/json.hpp"
#include "output/profile.hpp"
#include "output/provenance.hpp"
#include "output/terminal.hpp"

namespace cnn::cli {
namespace {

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

/// How many images are read, run and written at a time. Two such parts are in memory at once.
std::size_t images_in_a_part(const Model& model, const Options& options) {
  constexpr std::size_t part_bytes = 64 << 20;
  std::size_t image_bytes = 1;
  for (const std::vector<TensorInfo>& ports : {model.inputs(), model.outputs()}) {
    for (const TensorInfo& port : ports)
      image_bytes += sizeof(float) * HostTensor(port.shape, port.type, nullptr).size();
  }
  const std::size_t batch = std::max(options.session.batch, 1);
  return std::max<std::size_t>(part_bytes / image_bytes / batch, 1) * batch;
}

void add_times(std::vector<StepInfo>& total, std::vector<StepInfo> part) {
  for (std::size_t step = 0; step < std::min(total.size(), part.size()); ++step)
    part[step].seconds += total[step].seconds;
  total = std::move(part);
}

/// Runs a part while it writes the one before and reads the one after.
class Stream {
 public:
  Stream(Session& session, const Feed& feed, RunOutputs& outputs)
      : session_(&session), feed_(&feed), outputs_(&outputs) {}

  /// The first part has at least `compared` images, and is kept with all its outputs.
  void run(std::size_t part, std::size_t compared, bool profiled) {
    const std::size_t total = feed_->images();
    const Progress progress = progress_bar();
    const std::vector<std::string> names = outputs_->names();
    const RunOptions wanted{.only = compared > 0 ? std::set<std::string>()
                                                 : std::set(names.begin(), names.end())};
    std::size_t count = std::min(std::max(part, compared), total);
    NamedTensors inputs = feed_->read(0, count, compared > 0);
    if (compared > 0) first_inputs = inputs;
    std::future<NamedTensors> running = session_->submit(std::move(inputs), wanted);
    for (std::size_t done = 0; done < total;) {
      const std::size_t next = std::min(part, total - done - count);
      inputs = next > 0 ? feed_->read(done + count, next, compared > 0) : NamedTensors();
      const NamedTensors results = running.get();
      if (profiled) add_times(steps, session_->steps());
      if (next > 0) running = session_->submit(std::move(inputs), wanted);
      if (done == 0 && compared > 0) first_results = results;
      outputs_->add(results, count);
      done += std::exchange(count, next);
      if (progress) progress("Running", done, total);
    }
  }

  NamedTensors first_inputs;
  NamedTensors first_results;
  std::vector<StepInfo> steps;

 private:
  Session* session_;
  const Feed* feed_;
  RunOutputs* outputs_;
};

}  // namespace

ExitStatus run_model(const Options& options) {
  using Seconds = std::chrono::duration<double>;
  const auto start = std::chrono::steady_clock::now();
  check_run_options(options);
  Model model = options.arrays.empty() ? load_model(options) : load_open_model(options);
  Feed feed(options, model);
  model = feed.sized(model);
  std::vector<std::string> layers = options.layers;
  std::optional<Dumps> dumps;
  if (!options.dumps_folder.empty()) {
    dumps.emplace(options.dumps_folder, model);
    std::ranges::copy(dumps->layers(), std::back_inserter(layers));
    std::ranges::copy(dumps->files(), std::back_inserter(feed.files));
    std::ranges::copy(dumps->warnings(), std::back_inserter(feed.warnings));
    print_warnings(dumps->warnings());
  }
  if (!layers.empty()) model = feed.sized(model.with_layers(layers));
  RunOutputs outputs(options, model, feed.images(), feed.files);

  // At least two, so that a model that mixes its images is refused whatever their size.
  const std::size_t part = std::max<std::size_t>(images_in_a_part(model, options), 2);
  SessionOptions settings = options.session;
  settings.purpose = Purpose::run;
  settings.expected_images = std::min(part, feed.images());
  settings.progress = [bar = progress_bar()](std::string_view task, auto... counts) {
    if (bar && task != "Running") bar(task, counts...);
  };
  const Model ready_model = calibrated(model, options);
  Session session(ready_model, settings);
  const auto ready = std::chrono::steady_clock::now();
  Stream stream(session, feed, outputs);
  stream.run(part, dumps ? dumps->most_images(model) : 0, settings.profile);

  Json report{{"images", feed.images()},
              {"device", session.device().name},
              {"precision", to_string(session.precision())},
              {"path", session.path()},
              {"batch", session.batch()},
              {"setup_seconds", Seconds(ready - start).count()},
              {"elapsed_seconds", Seconds(std::chrono::steady_clock::now() - ready).count()},
              {"warnings", feed.warnings},
              {"model", provenance_json(options)["model"]},
              {"outputs", outputs.finish()}};
  report.update(feed.preparation);
  report.update(calibration_json(ready_model, session.precision()));
  if (dumps) {
    report["expect"] =
        dumps->compare(model, stream.first_inputs, stream.first_results, session.precision());
  }
  if (settings.profile) report["profile"] = profile_json(stream.steps, feed.images());
  if (options.json) {
    print_json(report);
  } else {
    if (settings.profile) print_paragraph(profile_table(report["profile"]));
    print_run(report, run_facts(options, ready_model, feed));
  }
  return !dumps || report["expect"]["passed"] ? ExitStatus::success : ExitStatus::check_failed;
}

}  // namespace cnn::cli
