#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <map>

#include "cnn/error.hpp"
#include "commands/commands.hpp"
#include "commands/dumps.hpp"
#include "commands/inputs.hpp"
#include "commands/run_each.hpp"
#include "commands/run_feed.hpp"
#include "commands/run_outputs.hpp"
#include "commands/run_tiles.hpp"
#include "output/json.hpp"
#include "output/profile.hpp"
#include "output/provenance.hpp"
#include "output/terminal.hpp"

namespace cnn::cli {
namespace {

void print_outputs(const Json& outputs) {
  Table table{"<<<<", {{"Output", "Type", "Shape", "File"}}};
  for (const Json& output : outputs) {
    const std::size_t pictures = output.value("pictures", Json::array()).size();
    table.rows.push_back(
        {output["name"], output["type"],
         fmt::format("[{}]", fmt::join(output["shape"].get<std::vector<int>>(), ", ")),
         output["file"].get<std::string>() +
             (pictures > 0 ? fmt::format(" and {} PNG", pictures) : "")});
  }
  if (!outputs.empty()) print_paragraph(table);
}

/// Those of the first few pictures.
void print_results(const Json& results) {
  constexpr std::size_t most_shown = 20;
  Json outputs = Json::array();
  for (std::size_t picture = 0; picture < std::min(results.size(), most_shown); ++picture)
    std::ranges::copy(results[picture]["outputs"], std::back_inserter(outputs));
  print_outputs(outputs);
  if (results.size() > most_shown)
    fmt::print("and those of {} more picture(s)\n\n", results.size() - most_shown);
}

Table run_facts(const Options& options, const Model& model, const Feed& feed, const Json& report) {
  Table facts{"<<", {{"Model:", model_name(options)}}};
  if (feed.dataset.images)
    std::ranges::copy(preparation_rows(model, feed.dataset), std::back_inserter(facts.rows));
  std::ranges::copy(tiling_rows(report), std::back_inserter(facts.rows));
  if (const std::size_t unread = report.value("unreadable", Json()).size(); unread > 0)
    facts.rows.push_back({"Unreadable:", std::to_string(unread)});
  const auto& calibration = model.calibration();
  if (calibration && options.session.precision == Precision::int8)
    facts.rows.push_back({"Calibration:", to_string(*calibration)});
  return facts;
}

void print_run(const Json& report, const Options& options, const Table& facts) {
  if (options.json) return print_json(report);
  if (options.session.profile) print_paragraph(profile_table(report["profile"]));
  if (report.contains("results")) {
    print_results(report["results"]);
  } else {
    print_outputs(report["outputs"]);
  }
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
std::size_t images_in_a_part(const Tiling& tiling, const Options& options) {
  if (options.each || tiling.tile_count().area() > 1 || has_varying_output(tiling)) return 1;
  constexpr std::size_t part_bytes = 64 << 20;
  const std::size_t batch = std::max(options.session.batch, 1);
  const std::size_t batches = part_bytes / (bytes_for_an_image(tiling) + 1) / batch;
  // At least two, so that a model that mixes its images is refused whatever their size.
  return std::max<std::size_t>(std::max<std::size_t>(batches, 1) * batch, 2);
}

/// The steps of many calls, whose plans may differ with their sizes.
class RunProfile {
 public:
  void add(const std::vector<StepInfo>& call) {
    ++calls_;
    std::map<std::string, int> seen;
    for (const StepInfo& step : call) {
      const auto [place, is_new] =
          places_.try_emplace({step.name, seen[step.name]++}, steps_.size());
      if (is_new) {
        steps_.push_back(step);
        continue;
      }
      steps_[place->second].seconds += step.seconds;
      steps_[place->second].flops_per_image += step.flops_per_image;
    }
  }

  /// Without a number of `images`, each call had one.
  [[nodiscard]] Json json(std::optional<std::size_t> images) const {
    std::vector<StepInfo> steps = steps_;
    for (StepInfo& step : steps) step.flops_per_image /= static_cast<double>(calls_);
    return profile_json(steps, images.value_or(calls_));
  }

 private:
  std::vector<StepInfo> steps_;
  std::map<std::pair<std::string, int>, std::size_t> places_;
  std::size_t calls_ = 0;
};

/// Runs a part while it writes the one before and reads the one after.
class Stream {
 public:
  Stream(Session& session, const Tiling& tiling, const Feed& feed, RunOutputs& outputs)
      : session_(&session), tiling_(&tiling), feed_(&feed), outputs_(&outputs) {}

  /// The first part has at least `compared` images, and is kept.
  void run(std::size_t part, std::size_t compared, const Progress& on_tile) {
    const std::size_t total = feed_->images();
    const Progress progress = total > 1 ? progress_bar() : Progress();
    const auto read = [&](std::size_t first, std::size_t count) {
      return count > 0 ? feed_->read(tiling_->model(), first, count, compared > 0) : NamedTensors();
    };
    // A picture in tiles has so large a result that the next one waits until it is written.
    const std::launch policy =
        tiling_->tile_count().area() > 1 ? std::launch::deferred : std::launch::async;
    const auto start = [&](NamedTensors inputs) {
      return std::async(policy, [&, own = std::move(inputs)]() mutable {
        return tiling_->run(*session_, std::exchange(own, {}), on_tile);
      });
    };
    std::size_t count = std::min(std::max(part, compared), total);
    NamedTensors inputs = read(0, count);
    if (compared > 0) first_inputs = inputs;
    std::future<NamedTensors> running = start(std::move(inputs));
    for (std::size_t done = 0; done < total;) {
      const std::size_t next = std::min(part, total - done - count);
      inputs = read(done + count, next);
      const NamedTensors results = running.get();
      if (next > 0) running = start(std::move(inputs));
      if (done == 0 && compared > 0) first_results = results;
      outputs_->add(results, count);
      done += std::exchange(count, next);
      if (progress) progress("Running", done, total);
    }
  }

  NamedTensors first_inputs;
  NamedTensors first_results;

 private:
  Session* session_;
  const Tiling* tiling_;
  const Feed* feed_;
  RunOutputs* outputs_;
};

Model model_to_run(const Options& options) {
  Model model = load_open_model(options);
  if (!options.tile) return model;
  // Tiles are for pictures at their own size, whatever a file beside the model resizes them to.
  return model.with_preparation({.fit = Fit::unstated, .bgr = model.preparation().bgr});
}

/// The model with the layers that are written or compared.
Model with_wanted_layers(Model model, const Options& options, Feed& feed,
                         std::optional<Dumps>& dumps) {
  std::vector<std::string> layers = options.layers;
  if (!options.dumps_folder.empty()) {
    model = feed.tiling(model, tile_options(options)).model();
    dumps.emplace(options.dumps_folder, model);
    std::ranges::copy(dumps->layers(), std::back_inserter(layers));
    std::ranges::copy(dumps->files(), std::back_inserter(feed.files));
    std::ranges::copy(dumps->warnings(), std::back_inserter(feed.warnings));
    print_warnings(dumps->warnings());
  }
  return layers.empty() ? model : model.with_layers(layers);
}

SessionOptions run_settings(const Options& options, std::size_t images) {
  SessionOptions settings = options.session;
  settings.purpose = Purpose::run;
  settings.expected_images = images;
  settings.progress = [bar = progress_bar()](std::string_view task, auto... counts) {
    if (bar && task != "Running") bar(task, counts...);
  };
  return settings;
}

}  // namespace

ExitStatus run_model(const Options& options) {
  using Seconds = std::chrono::duration<double>;
  const auto start = std::chrono::steady_clock::now();
  check_run_options(options);
  Model model = model_to_run(options);
  Feed feed(options, model);
  std::optional<Dumps> dumps;
  model = with_wanted_layers(model, options, feed, dumps);
  const Tiling tiling = feed.tiling(model, tile_options(options));
  std::optional<EachPicture> each;
  std::optional<RunOutputs> outputs;
  if (options.each) {
    each.emplace(options, model, tiling, feed.dataset.files);
  } else {
    outputs.emplace(options, tiling, feed.images(), feed.files);
  }

  const std::size_t part = images_in_a_part(tiling, options);
  const bool sizes_differ =
      each && model.has_open_sizes() && !feed.dataset.images->groups().empty();
  if (sizes_differ) refuse_calibration_of_mixed_sizes(options);
  const Model ready_model = calibrated(tiling.model(), options);
  Session session(sizes_differ ? model : ready_model,
                  run_settings(options, std::min(part, feed.images())));
  const auto ready = std::chrono::steady_clock::now();
  RunProfile profile;
  const Progress on_tile = [&,
                            bar = feed.images() == 1 ? progress_bar() : Progress()](auto... state) {
    if (options.session.profile) profile.add(session.steps());
    if (bar) bar(state...);
  };
  Json results = tiling_json(tiling);
  if (each) {
    results = each->run(session, on_tile);
  } else {
    Stream stream(session, tiling, feed, outputs.value());
    stream.run(part, dumps ? dumps->most_images(tiling.model()) : 0, on_tile);
    results["outputs"] = outputs.value().finish();
    if (dumps) {
      results["expect"] = dumps->compare(tiling.model(), stream.first_inputs, stream.first_results,
                                         session.precision());
    }
  }

  Json report{{"images", feed.images()},
              {"device", session.device().name},
              {"precision", to_string(session.precision())},
              {"path", session.path()},
              {"batch", session.batch()},
              {"setup_seconds", Seconds(ready - start).count()},
              {"elapsed_seconds", Seconds(std::chrono::steady_clock::now() - ready).count()},
              {"warnings", feed.warnings},
              {"model", provenance_json(options)["model"]}};
  report.update(results);
  if (feed.dataset.images) report.update(preparation_json(ready_model, feed.dataset));
  report.update(calibration_json(ready_model, session.precision()));
  if (options.session.profile)
    report["profile"] = profile.json(part > 1 ? std::optional(feed.images()) : std::nullopt);
  print_run(report, options, run_facts(options, ready_model, feed, report));
  return !dumps || report["expect"]["passed"] ? ExitStatus::success : ExitStatus::check_failed;
}

}  // namespace cnn::cli
