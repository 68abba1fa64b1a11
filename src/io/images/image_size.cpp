#include "io/images/image_size.hpp"

#include <limits>

#include "core/fail.hpp"
#include "io/file/archives.hpp"
#include "io/file/foreign_files.hpp"
#include "io/file/npy.hpp"
#include "io/images/picture_files.hpp"
#include "io/images/picture_folder.hpp"
#include "io/images/picture_format.hpp"
#include "io/images/raw_images.hpp"

namespace cnn {
namespace {

Shape shape_of_array(const InputFile& file, const NpyHeader& header, int channels) {
  std::vector<int> dims;
  dims.reserve(header.dimensions.size());
  for (const std::size_t size : header.dimensions)
    dims.push_back(static_cast<int>(std::min<std::size_t>(size, std::numeric_limits<int>::max())));
  const auto are_channels = [&](int size) {
    return channels == 0 ? size == 1 || size == 3 : size == channels;
  };
  if (dims.size() == 2) return {1, dims[0], dims[1]};
  if (dims.size() == 3 || dims.size() == 4) {
    const std::span last = std::span(dims).last(3);
    if (are_channels(last[0])) return {last[0], last[1], last[2]};
    if (are_channels(last[2])) return {last[2], last[0], last[1]};
    if (dims.size() == 3 && are_channels(1)) return {1, last[1], last[2]};
  }
  fail("{}: expected images of {} channel(s), found {}", file.name(),
       channels == 0 ? "1 or 3" : std::to_string(channels), header.describe());
}

Shape shape_of_file(const InputFile& file, const DatasetOptions& options, int channels,
                    const Preparation& preparation) {
  if (is_picture(file)) {
    const Extent size =
        preparation.size_for(preparation.resize ? *preparation.resize : size_of_picture(file));
    return {3, size.height, size.width};
  }
  if (const auto array = find_array(file)) return shape_of_array(file, *array, channels);
  refuse_foreign_images(file);
  if (options.format ? options.format == ImageFormat::cifar : looks_like_cifar(file))
    return cifar_shape;
  fail(Missing::input_size, "{}: the model leaves its input's size open, and raw floats have none",
       file.name());
}

}  // namespace

std::vector<std::pair<std::filesystem::path, Shape>> shapes_of_files(
    const DatasetOptions& options, const Shape& open, const Preparation& preparation) {
  std::vector<std::filesystem::path> files;
  for (const std::filesystem::path& path : options.images) {
    std::error_code ignored;
    const auto found =
        is_directory(path, ignored) ? list_pictures(path).pictures : std::vector{path};
    if (found.empty()) fail("{}: it holds no pictures", path.string());
    files.insert(files.end(), found.begin(), found.end());
  }
  if (files.empty()) fail("no images were named");
  if (!options.spread && options.count > 0 && options.count < files.size())
    files.resize(options.count);

  std::vector<std::pair<std::filesystem::path, Shape>> shapes;
  for (const std::filesystem::path& path : files) {
    Shape own;
    try {
      own = shape_of_file(unpack_images(path), options, open.channels, preparation);
    } catch (const InputError&) {
      // The run lists a bad picture, unless there is no good one to take a size from.
      if (options.skip_bad && is_named_as_picture(path.string()) &&
          (!shapes.empty() || &path != &files.back()))
        continue;
      throw;
    }
    if (own.size() == 0) fail("{}: its images are empty", path.string());
    own = {open.channels > 0 ? open.channels : own.channels,
           open.height > 0 ? open.height : own.height, open.width > 0 ? open.width : own.width};
    shapes.emplace_back(path, own);
  }
  return shapes;
}

Shape common_shape(std::span<const std::pair<std::filesystem::path, Shape>> shapes) {
  const auto& [first, shape] = shapes.front();
  for (const auto& [path, own] : shapes) {
    if (own == shape) continue;
    fail(Missing::input_size, "the model leaves its input's size open, and {} is {} but {} is {}",
         first.string(), to_string(shape), path.string(), to_string(own));
  }
  return shape;
}

}  // namespace cnn
