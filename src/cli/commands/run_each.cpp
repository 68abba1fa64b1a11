#include "commands/run_each.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <future>
#include <thread>

#include "cnn/error.hpp"
#include "commands/dumps.hpp"
#include "commands/inputs.hpp"
#include "commands/run_tiles.hpp"
#include "output/terminal.hpp"

namespace cnn::cli {
namespace fs = std::filesystem;

struct EachPicture::Opened {
  std::shared_ptr<const ImageSource> image;
  std::optional<Tiling> tiling;
  Json failure;  ///< In place of both, for a picture that is skipped.

  [[nodiscard]] std::size_t bytes() const { return tiling ? bytes_for_an_image(*tiling) : 0; }
};

EachPicture::EachPicture(const Options& options, Model model, const Tiling& first,
                         std::vector<fs::path> pictures)
    : options_(&options), model_(std::move(model)), pictures_(std::move(pictures)) {
  if (pictures_.empty() || std::ranges::any_of(pictures_, &fs::path::empty))
    throw InputError(
        "--each names its results after picture files, so it takes no arrays or batches");
  for (const std::string& name : result_names(pictures_))
    stems_.push_back(options.output_folder / name);
  const auto names = file_stems(first.model());
  const std::vector<TensorInfo> outputs = chosen_outputs(first.outputs(), options);
  for (const TensorInfo& output : outputs)
    suffixes_[output.name] = outputs.size() > 1 ? '.' + names.at(output.name) : "";
  drawings_ = drawings_of(first.model(), outputs, options);

  std::vector<PlannedOutput> planned;
  for (std::size_t picture = 0; picture < pictures_.size(); ++picture) {
    folders_.make(stems_[picture].parent_path());
    for (const TensorInfo& output : outputs) {
      planned.push_back({file_for(picture, output.name, options.raw ? ".bin" : ".npy"),
                         options.raw ? OutputKind::data : OutputKind::tensor});
      if (drawings_.contains(output.name))
        planned.push_back({file_for(picture, output.name, ".png"), OutputKind::picture});
    }
  }
  check_run_outputs(planned, options, model_, pictures_);
}

fs::path EachPicture::file_for(std::size_t picture, const std::string& output,
                               const char* extension) const {
  return stems_[picture].string() + suffixes_.at(output) + extension;
}

Json EachPicture::skipped(std::size_t picture, const InputError& error) const {
  if (!options_->dataset.skip_bad || error.missing() != Missing::nothing) throw error;
  return {{"index", picture}, {"file", pictures_[picture].string()}, {"error", error.what()}};
}

EachPicture::Opened EachPicture::open(std::size_t picture) const {
  const fs::path& file = pictures_[picture];
  Opened opened;
  try {
    opened.image =
        open_dataset({.images = {file}, .labelled = false, .own_sizes = options_->tile.has_value()},
                     model_)
            .images;
  } catch (const InputError& error) {
    return {.failure = skipped(picture, error)};
  }
  opened.tiling = for_picture(
      file, [&] { return Tiling(model_, opened.image->shape(), tile_options(*options_)); });
  return opened;
}

Json EachPicture::process(std::size_t picture, const Opened& opened, Session& session,
                          const Progress& on_tile) const {
  if (!opened.tiling) return opened.failure;
  const Tiling& tiling = *opened.tiling;
  NamedTensors inputs;
  try {
    inputs[model_.inputs().front().name] = to_uncut_input(*opened.image, tiling.model(), 0, 1);
  } catch (const InputError& error) {
    return skipped(picture, error);
  }
  return for_picture(pictures_[picture],
                     [&] { return write(picture, tiling, tiling.run(session, inputs, on_tile)); });
}

Json EachPicture::write(std::size_t picture, const Tiling& tiling,
                        const NamedTensors& results) const {
  Json entry{{"file", pictures_[picture].string()}};
  entry.update(tiling_json(tiling));
  for (const TensorInfo& output : tiling.outputs()) {
    const fs::path array = file_for(picture, output.name, options_->raw ? ".bin" : ".npy");
    entry["outputs"].push_back(
        save_result(array, output.name, results.at(output.name), options_->raw));
  }
  for (Json& output : entry["outputs"]) {
    const auto drawings = drawings_.find(output["name"]);
    if (drawings == drawings_.end()) continue;
    const fs::path png = file_for(picture, drawings->first, ".png");
    drawings->second.save(results.at(drawings->first), {&png, 1});
    output["pictures"].push_back(png.string());
  }
  return entry;
}

Json EachPicture::run(Session& session, const Progress& on_tile) const {
  constexpr std::size_t bytes_in_flight = 128 << 20;
  // A profile is of the session's latest call.
  const std::size_t most =
      options_->session.profile ? 1 : std::max(std::thread::hardware_concurrency(), 1U) + 1;
  const Progress progress = pictures_.size() > 1 ? progress_bar() : Progress();
  Json report{{"results", Json::array()}, {"unreadable", Json::array()}};
  std::deque<std::pair<std::future<Json>, std::size_t>> running;
  std::size_t bytes = 0;
  std::size_t done = 0;
  const auto finish_oldest = [&] {
    Json entry = running.front().first.get();
    bytes -= running.front().second;
    running.pop_front();
    if (entry.contains("error"))
      fmt::print(stderr, "skipped: {}\n", entry["error"].get<std::string>());
    report[entry.contains("error") ? "unreadable" : "results"].push_back(std::move(entry));
    if (progress) progress("Running", ++done, pictures_.size());
  };
  for (std::size_t picture = 0; picture < pictures_.size(); ++picture) {
    const Opened opened = open(picture);
    while (!running.empty() && (running.size() == most || bytes + opened.bytes() > bytes_in_flight))
      finish_oldest();
    bytes += opened.bytes();
    running.emplace_back(std::async(std::launch::async, &EachPicture::process, this, picture,
                                    opened, std::ref(session), on_tile),
                         opened.bytes());
  }
  while (!running.empty()) finish_oldest();
  return report;
}

}  // namespace cnn::cli
