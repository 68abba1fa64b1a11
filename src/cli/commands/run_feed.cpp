#include "commands/run_feed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cnn/error.hpp"
#include "commands/inputs.hpp"
#include "commands/run_outputs.hpp"

namespace cnn::cli {

namespace {

/// For a model that refuses several images because an output's length varies.
std::optional<Tiling> tiling_one_by_one(const Model& model, NamedTensors inputs, std::size_t images,
                                        const TileOptions& options) try {
  for (const TensorInfo& input : model.inputs()) {
    const auto own = inputs.find(input.name);
    if (own == inputs.end() || input.batch_axis < 0) continue;
    const std::vector<int>& shape = own->second.shape;
    if (shape.empty() || std::cmp_not_equal(shape.front(), images)) return std::nullopt;
    own->second = own->second.rows(0, 1);
  }
  const Tiling tiling(model, inputs, options);
  return has_varying_output(tiling) ? std::optional(tiling) : std::nullopt;
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace

Feed::Feed(const Options& options, const Model& model) {
  if (!options.arrays.empty()) {
    open_arrays(options.arrays, model);
    return;
  }
  Options unlabelled = options;
  unlabelled.dataset.labelled = false;
  unlabelled.dataset.own_sizes = options.tile.has_value();
  dataset = load_dataset(unlabelled, model);
  files = dataset.files;
  warnings = dataset.warnings;
  images_ = dataset.images->size();
  const std::span groups = dataset.images->groups();
  if (groups.empty() || options.each) return;
  throw InputError(fmt::format(
      "{} is {} but {} is {}, and one array cannot hold the results of both; give each picture its "
      "own with --each{}",
      files[groups[0].places.front()].string(), to_string(groups[0].images->shape()),
      files[groups[1].places.front()].string(), to_string(groups[1].images->shape()),
      options.tile ? "" : ", or all one size with --input-size H,W"));
}

/// An argument is NAME=FILE, or a file alone for the first input that has none yet.
void Feed::open_arrays(const std::vector<std::string>& arguments, const Model& model) {
  const std::vector<TensorInfo> inputs = model.inputs();
  const auto take = [&](const std::string& name, const std::string& file) {
    if (arrays_.contains(name))
      throw InputError(fmt::format("{}: the input '{}' is given twice", file, name));
    const TensorReader& array = arrays_.emplace(name, files.emplace_back(file)).first->second;
    if (name != inputs.front().name || array.shape().empty()) return;
    images_ = array.shape().front();
    if (images_ == 0) throw InputError(file + ": it holds no images");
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
        inputs, [&](const TensorInfo& input) { return !arrays_.contains(input.name); });
    if (unfed == inputs.end())
      throw InputError(fmt::format("{}: the model has only {} input(s)", file, inputs.size()));
    take(unfed->name, file);
  }
}

Tiling Feed::tiling(const Model& model, const TileOptions& options) const {
  if (dataset.images) return {model, dataset.images->shape(), options};
  const double any_value = 0;
  NamedTensors outlines;
  for (const auto& [name, array] : arrays_) {
    outlines[name] = HostTensor::view(array.shape(), array.type(), &any_value,
                                      HostTensor::Strides(array.shape().size(), 0));
  }
  try {
    return {model, outlines, options};
  } catch (const InputError&) {
    if (const auto alone = tiling_one_by_one(model, outlines, images_, options)) return *alone;
    throw;
  }
}

NamedTensors Feed::read(const Model& model, std::size_t first, std::size_t count,
                        bool normalised) const {
  NamedTensors tensors;
  for (const TensorInfo& input : model.inputs()) {
    if (dataset.images) {
      tensors[input.name] =
          (normalised ? to_tensor : to_uncut_input)(*dataset.images, model, first, count);
    } else {
      const TensorReader& array = arrays_.at(input.name);
      tensors[input.name] = input.batch_axis < 0 ? array.all() : array.rows(first, count);
    }
  }
  return tensors;
}

}  // namespace cnn::cli
