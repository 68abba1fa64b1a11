#pragma once

#include <string>
#include <vector>

#include "cnn/box_labels.hpp"
#include "io/file/input_file.hpp"

namespace cnn {

struct CocoImage {
  LabelledPicture labels;
  std::string name;  ///< Its file's, perhaps with folders or as an address.
  Extent size;       ///< With 0 for a side that is not stated.
};

struct CocoFile {
  std::vector<CocoImage> images;
  std::vector<BoxCategory> categories;  ///< In the order of their ids.
};

CocoFile read_coco(const InputFile& file);

/// For each picture, the place of the image that names it, or -1. Throws an InputError if that is
/// open to doubt.
std::vector<int> find_coco_images(const std::vector<CocoImage>& images,
                                  const std::vector<std::filesystem::path>& pictures);

}  // namespace cnn
