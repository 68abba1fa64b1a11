#include "commands/run_feed.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cnn/error.hpp"
#include "commands/inputs.hpp"
#include "output/provenance.hpp"

namespace cnn::cli {

Feed::Feed(const Options& options, const Model& model) : model_(model) {
  if (!options.arrays.empty()) {
    open_arrays(options.arrays);
    return;
  }
  Options unlabelled = options;
  unlabelled.dataset.labelled = false;
  Dataset dataset = load_dataset(unlabelled, model);
  preparation = preparation_json(model, dataset);
  preparation_rows = cli::preparation_rows(model, dataset);
  files = std::move(dataset.files);
  warnings = std::move(dataset.warnings);
  source_ = dataset.images;
  images_ = source_->size();
}

/// An argument is NAME=FILE, or a file alone for the first input that has none yet.
void Feed::open_arrays(const std::vector<std::string>& arguments) {
  const std::vector<TensorInfo> inputs = model_.inputs();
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

Model Feed::sized(const Model& model) const {
  if (source_) return model.sized_for(source_->shape());
  const double any_value = 0;
  NamedTensors outlines;
  for (const auto& [name, array] : arrays_) {
    outlines[name] = HostTensor::view(array.shape(), array.type(), &any_value,
                                      HostTensor::Strides(array.shape().size(), 0));
  }
  return model.sized_for(outlines);
}

NamedTensors Feed::read(std::size_t first, std::size_t count, bool normalised) const {
  NamedTensors tensors;
  for (const TensorInfo& input : model_.inputs()) {
    if (source_) {
      tensors[input.name] = (normalised ? to_tensor : to_input)(*source_, model_, first, count);
    } else {
      const TensorReader& array = arrays_.at(input.name);
      tensors[input.name] = input.batch_axis < 0 ? array.all() : array.rows(first, count);
    }
  }
  return tensors;
}

}  // namespace cnn::cli
