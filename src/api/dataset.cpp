#include "cnn/dataset.hpp"

#include "cnn/model.hpp"
#include "core/fail.hpp"
#include "graph/model_data.hpp"
#include "io/images/dataset_files.hpp"
#include "io/images/raw_images.hpp"
#include "io/images/thumbnail.hpp"
#include "io/labels/labels.hpp"

namespace cnn {

Dataset open_dataset(const DatasetOptions& options, const Model& model) {
  return read_dataset(options, model.input_shape(), ClassIndex(model.class_names()));
}

std::string encode_png(const ImageSource& images, std::size_t index, const Model& model) {
  return thumbnail(images, index, model.data().normalisation);
}

void save_images(const std::filesystem::path& path, const ImageSource& images, const Model& model) {
  if (images.shape() != model.input_shape()) {
    fail("the images are {}, but the model takes {}", to_string(images.shape()),
         to_string(model.input_shape()));
  }
  write_float_images(path, images, model.data().normalisation);
}

void save_labels(const std::filesystem::path& path, const std::vector<int>& labels) {
  write_labels(path, labels);
}

}  // namespace cnn
