#include "commands/run_outputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cnn/error.hpp"
#include "cnn/output_file.hpp"
#include "cnn/workbench.hpp"
#include "commands/dumps.hpp"
#include "commands/inputs.hpp"

namespace cnn::cli {
namespace {

bool can_be_drawn(const TensorInfo& output, Drawing drawing) {
  return output.batch_axis == 0 && !output.shape.empty() && output.shape.front() == 1 &&
         is_drawable(output.shape, drawing);
}

Json output_json(const TensorInfo& output, std::size_t images, const std::filesystem::path& file,
                 bool raw) {
  return {{"name", output.name},
          {"shape", output.shape_for(images)},
          {"type", to_string(raw ? ValueType::float32 : output.type)},
          {"file", file.string()}};
}

}  // namespace

void OutputFolders::make(const std::filesystem::path& path) {
  std::error_code error;
  if (is_directory(path, error)) return;
  if (path.has_parent_path() && path.parent_path() != path) make(path.parent_path());
  if (create_directory(path, error)) made_.push_back(path);
  if (error)
    throw InputError(fmt::format("{}: cannot make the folder: {}", path.string(), error.message()));
}

OutputFolders::~OutputFolders() {
  std::error_code is_not_empty;
  for (; !made_.empty(); made_.pop_back()) remove(made_.back(), is_not_empty);
}

std::vector<TensorInfo> chosen_outputs(std::vector<TensorInfo> outputs, const Options& options) {
  for (const std::string& name : options.only) {
    if (std::ranges::count(outputs, name, &TensorInfo::name) == 0)
      throw InputError(fmt::format("--only: the model has no output '{}'", name));
  }
  std::erase_if(outputs, [&](const TensorInfo& output) {
    return !options.only.empty() && std::ranges::count(options.only, output.name) == 0 &&
           std::ranges::count(options.layers, output.name) == 0;
  });
  return outputs;
}

std::map<std::string, Drawings> drawings_of(const Model& model, std::span<const TensorInfo> outputs,
                                            const Options& options) {
  std::map<std::string, Drawings> drawings;
  if (!options.drawing) return drawings;
  for (const TensorInfo& output : outputs) {
    if (can_be_drawn(output, *options.drawing))
      drawings.try_emplace(output.name, model, output, options);
  }
  if (drawings.empty())
    throw InputError("--png: no output of the model has the shape of a picture or a mask");
  return drawings;
}

void check_run_outputs(std::span<const PlannedOutput> planned, const Options& options,
                       const Model& model, const std::vector<std::filesystem::path>& also_read) {
  std::vector<std::filesystem::path> inputs = input_files(options, {.files = also_read});
  std::ranges::copy(model.onnx_files(), std::back_inserter(inputs));
  cnn::check_outputs(planned, inputs, options.force);
}

bool has_varying_output(const Tiling& tiling) {
  return std::ranges::any_of(tiling.outputs(), [](const TensorInfo& output) {
    return std::ranges::count(output.shape, 0) > 0;
  });
}

Json save_result(const std::filesystem::path& file, const std::string& name,
                 const HostTensor& result, bool raw) {
  (raw ? save_dump : save_tensor)(file, result);
  return output_json({name, result.shape, result.type, -1}, 1, file, raw);
}

std::filesystem::path RunOutputs::Output::array_of(std::size_t image, std::size_t images) const {
  if (!varies() || images == 1) return array;
  return fmt::format("{}-{}{}", stem.string(), image, array.extension().string());
}

std::filesystem::path RunOutputs::Output::picture(std::size_t image) const {
  return fmt::format("{}-{}.png", stem.string(), image);
}

RunOutputs::RunOutputs(const Options& options, const Tiling& tiling, std::size_t images,
                       const std::vector<std::filesystem::path>& also_read)
    : raw_(options.raw), images_(images) {
  if (options.output_folder.empty()) return;
  const auto stems = file_stems(tiling.model());
  const std::vector<TensorInfo> chosen = chosen_outputs(tiling.outputs(), options);
  drawings_ = drawings_of(tiling.model(), chosen, options);
  std::vector<PlannedOutput> planned;
  for (const TensorInfo& info : chosen) {
    Output& output = outputs_.emplace_back();
    output.info = info;
    output.stem = options.output_folder / stems.at(info.name);
    output.array = output.stem.string() + (raw_ ? ".bin" : ".npy");
    for (std::size_t image = 0; image < (output.varies() ? images : 1); ++image)
      planned.push_back(
          {output.array_of(image, images), raw_ ? OutputKind::data : OutputKind::tensor});
    for (std::size_t image = 0; drawings_.contains(info.name) && image < images; ++image)
      planned.push_back({output.picture(image), OutputKind::picture});
  }
  folders_.make(options.output_folder);
  check_run_outputs(planned, options, tiling.model(), also_read);
}

void RunOutputs::draw(const Output& output, const HostTensor& tensor) try {
  const auto drawings = drawings_.find(output.info.name);
  if (drawings == drawings_.end() || drawing_failure_) return;
  std::vector<std::filesystem::path> paths(tensor.shape.front());
  for (std::size_t image = done_; std::filesystem::path & path : paths)
    path = output.picture(image++);
  drawings->second.save(tensor, paths);
} catch (const InputError&) {
  drawing_failure_ = std::current_exception();
}

void RunOutputs::add(const NamedTensors& results, std::size_t count) {
  for (Output& output : outputs_) {
    const HostTensor& tensor = results.at(output.info.name);
    if (output.varies()) {
      output.saved.push_back(
          save_result(output.array_of(done_, images_), output.info.name, tensor, raw_));
      continue;
    }
    if (!output.writer) output.writer.emplace(output.array, output.info, images_, raw_);
    output.writer.value().add(tensor);
    if (done_ + count == images_) output.writer.reset();
    draw(output, tensor);
  }
  done_ += count;
}

Json RunOutputs::finish() const {
  if (drawing_failure_) std::rethrow_exception(drawing_failure_);
  Json list = Json::array();
  for (const Output& output : outputs_) {
    list.insert(list.end(), output.saved.begin(), output.saved.end());
    if (output.varies()) continue;
    Json entry = output_json(output.info, images_, output.array, raw_);
    for (std::size_t image = 0; drawings_.contains(output.info.name) && image < images_; ++image)
      entry["pictures"].push_back(output.picture(image).string());
    list.push_back(std::move(entry));
  }
  return list;
}

}  // namespace cnn::cli
