#include "commands/dumps.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "cnn/error.hpp"
#include "output/file_name.hpp"
#include "system/files.hpp"

namespace cnn::cli {
namespace {

/// Of a value's size. Narrow types make the engine's own values less exact.
double dump_tolerance(Precision precision) {
  if (precision == Precision::fp32) return 1e-3;
  return precision == Precision::fp16 || precision == Precision::tf32 ? 0.02 : 0.15;
}

std::multimap<std::string, std::filesystem::path> files_by_stem(
    const std::filesystem::path& folder) {
  std::error_code error;
  std::multimap<std::string, std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::filesystem::path& path = entry.path();
    if (!entry.is_directory() && !path.filename().string().starts_with('.'))
      files.emplace(path.stem().string(), path);
  }
  if (error)
    throw InputError(fmt::format("{}: cannot list it: {}", folder.string(), error.message()));
  return files;
}

}  // namespace

std::map<std::string, std::string> file_stems(const Model& model) {
  std::map<std::string, std::string> stems;
  std::set<std::filesystem::path> taken;
  for (const TensorInfo& output : model.outputs()) {
    std::string stem = file_name_for(output.name);
    if (system::is_reserved_name(stem)) stem.insert(0, 1, '_');
    while (!taken.insert(system::comparable(stem)).second) stem += '_';
    stems[output.name] = stem;
  }
  return stems;
}

Dumps::Dumps(const std::filesystem::path& folder, const Model& model) {
  auto unmatched = files_by_stem(folder);
  const Model whole = model.with_layers({"all"});
  const auto stems = file_stems(whole);
  for (const TensorInfo& layer : whole.outputs()) {
    const std::string& stem = stems.at(layer.name);
    if (unmatched.count(stem) > 1)
      throw InputError(
          fmt::format("{}: several files are named {}, so keep one", folder.string(), stem));
    if (auto file = unmatched.extract(stem)) files_.emplace_back(layer.name, file.mapped());
  }
  if (files_.empty()) {
    throw InputError(fmt::format("{}: no file is named after a layer, as {}.bin or {}.npy would be",
                                 folder.string(), stems.at(whole.outputs().front().name),
                                 stems.at(whole.outputs().back().name)));
  }
  for (const auto& [stem, path] : unmatched)
    warnings_.push_back(path.string() + " is named after no layer, and is not compared");
}

std::vector<std::string> Dumps::layers() const {
  std::vector<std::string> names(files_.size());
  std::ranges::transform(files_, names.begin(), [](const auto& file) { return file.first; });
  return names;
}

std::vector<std::filesystem::path> Dumps::files() const {
  std::vector<std::filesystem::path> paths(files_.size());
  std::ranges::transform(files_, paths.begin(), [](const auto& file) { return file.second; });
  return paths;
}

std::size_t Dumps::most_images(const Model& model) const {
  const std::vector<TensorInfo> outputs = model.outputs();
  std::size_t most = 1;
  for (const auto& [layer, file] : files_) {
    const auto output = std::ranges::find(outputs, layer, &TensorInfo::name);
    const std::size_t each = HostTensor(output->shape, output->type, nullptr).size();
    most = std::max(most, load_dump(file).size() / each);
  }
  return most;
}

Json Dumps::compare(const Model& model, const NamedTensors& inputs, const NamedTensors& outputs,
                    Precision precision) const {
  Json comparison{{"passed", true}, {"matching", Json::array()}};
  for (const auto& [layer, file] : files_) {
    const NamedTensors dump{{layer, load_dump(file)}};
    std::optional<LayerDifference> found;
    try {
      found = first_difference(model, inputs, outputs, dump, dump_tolerance(precision));
    } catch (const InputError& error) {
      throw InputError(file.string() + ": " + error.what());
    }
    if (!found) {
      comparison["matching"].push_back(layer);
      continue;
    }
    comparison["passed"] = false;
    comparison["difference"] = {{"layer", layer},
                                {"file", file.string()},
                                {"place", found->place},
                                {"ours", found->ours},
                                {"theirs", found->theirs},
                                {"differing", found->differing},
                                {"compared", found->compared},
                                {"slips", found->slips}};
    break;
  }
  return comparison;
}

void Dumps::print(const Json& comparison) {
  const std::vector<std::string> matching = comparison["matching"];
  if (!matching.empty()) fmt::print("These match: {}\n", fmt::join(matching, ", "));
  if (comparison["passed"]) return;
  const Json& found = comparison["difference"];
  const std::vector<int> place = found["place"];
  fmt::print("{} is the first layer that differs, in {} of {} values.\n",
             found["layer"].get<std::string>(), found["differing"].get<std::size_t>(),
             found["compared"].get<std::size_t>());
  fmt::print("At [{}]{}, {} has {} and ours is {}.\n", fmt::join(place, ", "),
             place.size() == 4 ? " (image, channel, y, x)" : "", found["file"].get<std::string>(),
             found["theirs"].get<float>(), found["ours"].get<float>());
  for (const Json& slip : found["slips"])
    fmt::print("Likely cause: {}.\n", slip.get<std::string>());
}

}  // namespace cnn::cli
