#include "cnn/dataset.hpp"

#include "cnn/model.hpp"
#include "core/fail.hpp"
#include "engine/run/input_check.hpp"
#include "graph/in_model_order.hpp"
#include "graph/model_data.hpp"
#include "io/images/dataset_files.hpp"
#include "io/images/image_size.hpp"
#include "io/images/raw_images.hpp"
#include "io/images/thumbnail.hpp"
#include "io/labels/labels.hpp"

namespace cnn {
namespace {

void require_same_shape(const ImageSource& images, const Model& model) {
  if (images.shape() != model.input_shape()) {
    fail("the images are {}, but the model takes {}", to_string(images.shape()),
         to_string(model.input_shape()));
  }
}

}  // namespace

Model sized_for_images(const DatasetOptions& options, const Model& model) {
  if (!model.has_open_sizes()) return model;
  return model.sized_for(shape_of_images(options, model.input_shape(), model.preparation()));
}

HostTensor to_tensor(const ImageSource& images, const Model& model) {
  const Model sized = model.sized_for(images.shape());
  const ModelData& data = sized.data();
  data.require_images();
  require_same_shape(images, sized);
  const GraphInput& input = data.graph.inputs.front();
  const Shape shape = input.shape;
  const bool bytes = images.pixel_type() == PixelType::uint8;
  HostTensor tensor{input.dims, std::vector<float>(images.size() * shape.size())};
  tensor.shape.front() = static_cast<int>(images.size());
  std::vector<float> floats(shape.size());
  const auto stored = std::as_writable_bytes(std::span(floats)).first(images.bytes_per_image());
  Range seen = empty_range;
  for (std::size_t image = 0; image < images.size(); ++image) {
    InModelOrder(images, data).read(image, stored);
    if (!bytes) seen = joined(seen, checked_range(floats, shape, image));
    for (std::size_t at = 0; at < shape.size(); ++at) {
      const std::size_t channel = at / shape.pixels();
      const std::size_t place =
          input.channels_last ? at % shape.pixels() * shape.channels + channel : at;
      tensor.values[image * shape.size() + place] =
          bytes ? (static_cast<float>(stored[at]) - data.normalisation.mean[channel]) /
                      data.normalisation.deviation[channel]
                : floats[at];
    }
  }
  if (!bytes) check_float_range(seen, data.normalisation);
  require_all_read(images);
  return tensor;
}

Dataset open_dataset(const DatasetOptions& options, const Model& model) {
  if (options.labelled) model.data().require_logits();
  model.data().require_images();
  return read_dataset(options, model.input_shape(),
                      ClassIndex(options.labelled ? std::span(model.class_names())
                                                  : std::span<const std::string>()),
                      model.preparation());
}

std::string encode_png(const ImageSource& images, std::size_t index, const Model& model) {
  const Normalisation& normalisation = model.data().normalisation;
  if (images.pixel_type() == PixelType::uint8) return thumbnail(images, index, normalisation);
  return thumbnail(InModelOrder(images, model.data()), index, normalisation);
}

void save_images(const std::filesystem::path& path, const ImageSource& images, const Model& model) {
  require_same_shape(images, model);
  write_float_images(path, InModelOrder(images, model.data()), model.data().normalisation);
}

void save_labels(const std::filesystem::path& path, const std::vector<int>& labels) {
  write_labels(path, labels);
}

}  // namespace cnn
