#include "commands/run_outputs.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cnn/error.hpp"
#include "cnn/output_file.hpp"
#include "commands/dumps.hpp"
#include "commands/inputs.hpp"

namespace cnn::cli {
namespace {

/// Those of --only, with the inner tensors of --layer; without --only, all.
std::vector<TensorInfo> chosen_outputs(const Model& model, const Options& options) {
  std::vector<TensorInfo> outputs = model.outputs();
  std::vector<std::string> names(outputs.size());
  std::ranges::transform(outputs, names.begin(), &TensorInfo::name);
  for (const std::string& name : options.only) {
    if (std::ranges::count(names, name) > 0) continue;
    throw InputError(fmt::format("--only: the model has no output '{}'. It has {}", name,
                                 fmt::join(names, ", ")));
  }
  std::erase_if(outputs, [&](const TensorInfo& output) {
    return !options.only.empty() && std::ranges::count(options.only, output.name) == 0 &&
           std::ranges::count(options.layers, output.name) == 0;
  });
  return outputs;
}

bool can_be_drawn(const TensorInfo& output, Drawing drawing) {
  return output.batch_axis == 0 && !output.shape.empty() && output.shape.front() == 1 &&
         is_drawable(output.shape, drawing);
}

}  // namespace

RunOutputs::Folder::Folder(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::create_directories(path, error)) made_ = path;
  if (error)
    throw InputError(fmt::format("{}: cannot make the folder: {}", path.string(), error.message()));
}

RunOutputs::Folder::~Folder() {
  std::error_code is_not_empty;
  std::filesystem::remove(made_, is_not_empty);
}

std::filesystem::path RunOutputs::Output::picture(std::size_t image) const {
  return fmt::format("{}-{}.png", stem.string(), image);
}

RunOutputs::RunOutputs(const Options& options, const Model& model, std::size_t images,
                       const std::vector<std::filesystem::path>& also_read)
    : raw_(options.raw), images_(images) {
  if (options.output_folder.empty()) return;
  const auto stems = file_stems(model);
  std::vector<PlannedOutput> planned;
  for (const TensorInfo& info : chosen_outputs(model, options)) {
    Output& output = outputs_.emplace_back();
    output.info = info;
    output.stem = options.output_folder / stems.at(info.name);
    output.array = output.stem.string() + (raw_ ? ".bin" : ".npy");
    planned.push_back({output.array, raw_ ? OutputKind::data : OutputKind::tensor});
    if (!options.drawing || !can_be_drawn(info, *options.drawing)) continue;
    output.drawings.emplace(model, info, options);
    for (std::size_t image = 0; image < images; ++image)
      planned.push_back({output.picture(image), OutputKind::picture});
  }
  if (options.drawing && planned.size() == outputs_.size())
    throw InputError("--png: no output of the model has the shape of a picture or a mask");
  folder_.emplace(options.output_folder);
  std::vector<std::filesystem::path> inputs = input_files(options, {.files = also_read});
  std::ranges::copy(model.onnx_files(), std::back_inserter(inputs));
  cnn::check_outputs(planned, inputs, options.force);
}

std::vector<std::string> RunOutputs::names() const {
  std::vector<std::string> names(outputs_.size());
  std::ranges::transform(outputs_, names.begin(),
                         [](const Output& each) { return each.info.name; });
  return names;
}

void RunOutputs::draw(const Output& output, const HostTensor& tensor) try {
  if (!output.drawings || drawing_failure_) return;
  for (std::size_t image = done_; const Picture& picture : output.drawings->of(tensor))
    save_picture(output.picture(image++), picture);
} catch (const InputError&) {
  drawing_failure_ = std::current_exception();
}

void RunOutputs::add(const NamedTensors& results, std::size_t count) {
  for (Output& output : outputs_) {
    const HostTensor& tensor = results.at(output.info.name);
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
    Json entry{{"name", output.info.name},
               {"shape", output.info.shape_for(images_)},
               {"type", to_string(raw_ ? ValueType::float32 : output.info.type)},
               {"file", output.array.string()}};
    for (std::size_t image = 0; output.drawings && image < images_; ++image)
      entry["pictures"].push_back(output.picture(image).string());
    list.push_back(std::move(entry));
  }
  return list;
}

}  // namespace cnn::cli
