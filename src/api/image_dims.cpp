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

std::vector<Dims> dims_for_size(const ModelData& model, Extent size) {
  const auto [height, width] = size;
  if (height < 1 || width < 1) fail("an input cannot be {} by {}", height, width);
  const Shape own = model.image_shape();
  const Shape image{own.channels == 0 ? 3 : 0, height, width};
  if (!model.is_open() || !dims_holding(model.graph.inputs.front(), image)) {
    fail("the model takes {} images{}, not a height of {} and a width of {}", to_string(own),
         model.is_open() ? ", where 0 is any size" : "", height, width);
  }
  std::vector<Dims> dims;
  dims.reserve(model.graph.inputs.size());
  for (const GraphInput& input : model.graph.inputs) {
    dims.push_back(
        dims_holding(input, dims.empty() ? image : Shape{0, height, width}).value_or(input.dims));
  }
  return dims;
}

}  // namespace cnn
