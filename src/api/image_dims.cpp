#include "api/image_dims.hpp"

#include "core/fail.hpp"

namespace cnn {

std::optional<Dims> dims_holding(const GraphInput& input, const Shape& image) {
  Dims sizes{0, image.channels, image.height, image.width};
  if (input.channels_last) sizes = {0, image.height, image.width, image.channels};
  if (input.dims.size() == 3 && image.channels <= 1) sizes = {0, image.height, image.width};
  if (sizes.size() != input.dims.size()) return std::nullopt;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 0) sizes[axis] = input.dims[axis];
    if (input.dims[axis] != 0 && sizes[axis] != input.dims[axis]) return std::nullopt;
  }
  return sizes;
}

std::vector<Dims> dims_for_images(const ModelData& model, const Shape& image) {
  if (model.graph.inputs.size() > 1) model.require_images();
  const std::optional<Dims> dims = dims_holding(model.graph.inputs.front(), image);
  if (!dims || std::min({image.channels, image.height, image.width}) < 1) {
    fail("the model takes {} images, where 0 is any size, not {}", to_string(model.image_shape()),
         to_string(image));
  }
  return {*dims};
}

}  // namespace cnn
