#include <utility>

#include "cnn/dataset.hpp"
#include "cnn/model.hpp"
#include "core/fail.hpp"
#include "engine/run/job.hpp"
#include "graph/in_model_order.hpp"
#include "io/images/raw_images.hpp"

namespace cnn {
namespace {

/// [image][channel][y][x], of the source's own type.
HostTensor read_images(const ImageSource& images, std::size_t first, std::size_t count) {
  if (first > images.size() || count > images.size() - first || !std::in_range<int>(count))
    fail("there are no {} images from {} on", count, first);
  const Shape shape = images.shape();
  const HostTensor tensor = HostTensor::empty(
      {static_cast<int>(count), shape.channels, shape.height, shape.width},
      images.pixel_type() == PixelType::uint8 ? ValueType::uint8 : ValueType::float32);
  if (count > 0) images.read(first, {tensor.writable_data(), tensor.bytes().size()});
  require_all_read(images);
  return tensor;
}

HostTensor normalised(const HostTensor& pixels, const Normalisation& normalisation) {
  const HostTensor floats = HostTensor::empty(pixels.shape);
  const std::size_t channels = pixels.shape[1];
  const std::size_t plane = std::size_t{1} * pixels.shape[2] * pixels.shape[3];
  const std::span<const std::uint8_t> bytes = pixels.values<std::uint8_t>();
  const std::span<float> values = floats.writable_values<float>();
  for (std::size_t number = 0; number * plane < bytes.size(); ++number) {
    const float mean = normalisation.mean[number % channels];
    const float deviation = normalisation.deviation[number % channels];
    for (std::size_t at = number * plane; at < (number + 1) * plane; ++at)
      values[at] = (static_cast<float>(bytes[at]) - mean) / deviation;
  }
  return floats;
}

/// A view of planar images with the input's own axes.
HostTensor as_input(HostTensor tensor, const GraphInput& input) {
  if (input.channels_last) return tensor.transposed({0, 2, 3, 1});
  const std::vector<int> own = std::exchange(tensor.shape, input.dims);
  tensor.shape.front() = own.front();
  if (input.dims.size() > 2) std::copy_n(own.end() - 2, 2, tensor.shape.end() - 2);
  return tensor;
}

/// Throws if the model takes no such images.
Model sized_to_take(const ImageSource& images, const Model& model) {
  Model sized = model.sized_for(images.shape());
  sized.data().require_images();
  require_shape_of(images, sized.data());
  return sized;
}

HostTensor prepared_floats(const ImageSource& images, const ModelData& data, std::size_t first,
                           std::size_t count) {
  HostTensor tensor = read_images(InModelOrder(images, data), first,
                                  std::min(count, images.size() - std::min(first, images.size())));
  if (tensor.type == ValueType::uint8) {
    tensor = normalised(tensor, data.normalisation);
  } else if (tensor.size() > 0) {
    check_float_range(checked_range(tensor.values<float>(), images.shape(), first),
                      data.normalisation);
  }
  return as_input(tensor, data.graph.inputs.front()).as(ValueType::float32);
}

}  // namespace

HostTensor to_tensor(const ImageSource& images, const Model& model, std::size_t first,
                     std::size_t count) {
  return prepared_floats(images, sized_to_take(images, model).data(), first, count);
}

HostTensor to_input(const ImageSource& images, const Model& model, std::size_t first,
                    std::size_t count) {
  return to_uncut_input(images, sized_to_take(images, model), first, count);
}

HostTensor to_uncut_input(const ImageSource& images, const Model& model, std::size_t first,
                          std::size_t count) {
  const ModelData& data = model.data();
  data.require_images();
  if (images.shape().channels != data.image_shape().channels) require_shape_of(images, data);
  const GraphInput& input = data.graph.inputs.front();
  // run() normalises only the bytes of a model that takes floats.
  if (images.pixel_type() == PixelType::float32 || !is_real(input.type))
    return prepared_floats(images, data, first, count);
  data.require_normalisation();
  return as_input(read_images(images, first, count), input);
}

}  // namespace cnn
