#include "cnn/dataset.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "cnn/model.hpp"
#include "core/fail.hpp"
#include "core/file_error.hpp"
#include "graph/in_model_order.hpp"
#include "graph/model_data.hpp"
#include "io/images/dataset_files.hpp"
#include "io/images/image_size.hpp"
#include "io/images/mixed_images.hpp"
#include "io/images/raw_images.hpp"
#include "io/images/thumbnail.hpp"
#include "io/labels/box_dataset.hpp"
#include "io/labels/labels.hpp"

namespace cnn {
namespace {

void require_same_shape(const ImageSource& images, const Model& model) {
  if (images.shape() != model.input_shape()) {
    fail("the images are {}, but the model takes {}", to_string(images.shape()),
         to_string(model.input_shape()));
  }
}

Dataset open_at_own_sizes(const DatasetOptions& options, const Model& model) {
  const Shape open =
      options.own_sizes ? Shape{model.input_shape().channels, 0, 0} : model.input_shape();
  const auto found = shapes_of_files(options, open, model.preparation());
  const auto read_unlabelled = [&](DatasetOptions own, const Shape& shape) {
    own.labelled = false;
    const auto& preparation_for = model.data().preparation_for;
    return read_dataset(own, shape, ClassIndex({}),
                        preparation_for ? preparation_for(shape) : model.preparation());
  };
  const Shape first = found.front().second;
  // Only labels need the model at a picture's size, which it may take only padded or in tiles.
  Dataset dataset = options.labelled && !options.own_sizes
                        ? open_dataset(options, within(found.front().first.string(),
                                                       [&] { return model.sized_for(first); }))
                        : read_unlabelled(options, first);
  if (dataset.files.empty() || std::ranges::any_of(dataset.files, &std::filesystem::path::empty)) {
    common_shape(found);
    return dataset;
  }

  const std::map<std::filesystem::path, Shape> shapes(found.begin(), found.end());
  std::map<std::array<int, 3>, std::vector<std::size_t>> by_shape;
  for (std::size_t place = 0; const std::filesystem::path& file : dataset.files) {
    const auto [channels, height, width] = shapes.contains(file) ? shapes.at(file) : first;
    by_shape[{channels, height, width}].push_back(place++);
  }
  if (by_shape.size() == 1 && by_shape.contains({first.channels, first.height, first.width}))
    return dataset;
  std::vector<ImageGroup> groups;
  for (const auto& [sizes, places] : by_shape) {
    const Shape shape{sizes[0], sizes[1], sizes[2]};
    DatasetOptions own{.skip_bad = options.skip_bad};
    for (const std::size_t place : places) own.images.push_back(dataset.files[place]);
    groups.push_back({read_unlabelled(own, shape).images, places});
  }
  std::ranges::sort(groups, {}, &ImageGroup::places);
  dataset.images =
      groups.size() == 1 ? groups.front().images : std::make_shared<MixedImages>(std::move(groups));
  return dataset;
}

}  // namespace

Model sized_for_images(const DatasetOptions& options, const Model& model) {
  if (!model.has_open_sizes()) return model;
  return model.sized_for(
      common_shape(shapes_of_files(options, model.input_shape(), model.preparation())));
}

Dataset open_dataset(const DatasetOptions& options, const Model& model) {
  if (model.has_open_sizes() || options.own_sizes) return open_at_own_sizes(options, model);
  if (options.labelled) model.data().require_logits();
  model.data().require_images();
  return read_dataset(options, model.input_shape(),
                      ClassIndex(options.labelled ? std::span(model.class_names())
                                                  : std::span<const std::string>()),
                      model.preparation());
}

std::vector<std::string> result_names(std::span<const std::filesystem::path> pictures) {
  return short_names(pictures);
}

std::string encode_png(const ImageSource& images, std::size_t index, const Model& model) {
  for (const auto& [group, places] : images.groups()) {
    if (const auto own = std::ranges::find(places, index); own != places.end())
      return encode_png(*group, own - places.begin(), model);
  }
  return thumbnail(images, index, model.data());
}

void save_images(const std::filesystem::path& path, const ImageSource& images, const Model& model) {
  require_same_shape(images, model);
  write_float_images(path, InModelOrder(images, model.data()), model.data().normalisation);
}

void save_labels(const std::filesystem::path& path, const std::vector<int>& labels) {
  write_labels(path, labels);
}

}  // namespace cnn
