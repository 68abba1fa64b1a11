#include "io/onnx/image_input.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/fail.hpp"
#include "io/file/text.hpp"
#include "io/onnx/builder.hpp"

namespace cnn::importer {
namespace {

bool is_colour_count(int size) { return size == 1 || size == 3; }

/// Follows the input to the first node that tells which axis holds the channels.
bool is_channels_last(const OnnxFile& file, const InputRecord& input) {
  const std::set<std::string> keep_axes{"Add", "Cast", "Clip", "Div", "Identity",
                                        "Mul", "Pad",  "Relu", "Sub"};
  std::set<std::string> images{input.name};
  for (const NodeRecord& node : file.nodes) {
    if (std::ranges::none_of(node.inputs, [&](auto& name) { return images.contains(name); }))
      continue;
    if (node.type.starts_with("Conv") || node.type.ends_with("Pool")) return false;
    if (keep_axes.contains(node.type)) images.insert(node.outputs.begin(), node.outputs.end());
    if (node.type != "Transpose" || !node.attributes.contains("perm")) continue;
    const auto* order = std::get_if<Value>(&node.attributes.at("perm"));
    if (order != nullptr && order->size() == 4 && order->integers() == Axes{0, 3, 1, 2})
      return true;
  }
  return is_colour_count(input.dims[3]) && !is_colour_count(input.dims[1]) &&
         input.dims[3] < input.dims[2];
}

/// A row of 784 or 3072 values is a flattened square picture.
Shape unflattened(int size) {
  for (const int channels : {1, 3}) {
    const auto side = static_cast<int>(std::lround(std::sqrt(size / channels)));
    if (channels * side * side == size) return {channels, side, side};
  }
  return {size, 1, 1};
}

}  // namespace

ImageInput find_image_input(const OnnxFile& file) {
  if (file.inputs.size() != 1) {
    std::string names;
    for (const InputRecord& input : file.inputs) names += fmt::format(" {}", excerpt(input.name));
    fail("expected one input, found {}{}", file.inputs.size(), names.empty() ? "" : ":" + names);
  }
  const InputRecord& input = file.inputs.front();
  Dims dims = input.dims;
  if (dims.size() < 2 || dims.size() > 4) {
    fail("expected an input of 2 to 4 axes, the batch first; {} has {}", excerpt(input.name),
         dims.size());
  }
  const int batch = std::max(std::exchange(dims[0], 1), 1);
  if (const auto open = std::ranges::find(dims, 0); open != dims.end()) {
    fail("its input {} leaves the size of axis {} open; export it with only the batch open",
         excerpt(input.name), open - dims.begin());
  }
  const int size = count_of(dims);
  if (dims.size() == 2) return {unflattened(size), {dims, View::whole(size)}, batch};

  Frame frame{Axes{}, Axes{1}, Axes{2}};
  if (dims.size() == 4) {
    frame = is_channels_last(file, input) ? Frame{Axes{3}, Axes{1}, Axes{2}}
                                          : Frame{Axes{1}, Axes{2}, Axes{3}};
  }
  return {shape_in(dims, frame), Builder::lift(0, dims, frame), batch};
}

}  // namespace cnn::importer
