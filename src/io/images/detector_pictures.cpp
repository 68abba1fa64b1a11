#include "io/images/detector_pictures.hpp"

#include <fmt/ranges.h>

#include "core/file_error.hpp"
#include "io/file/limits.hpp"
#include "io/images/picture_files.hpp"

namespace cnn {

DetectorPictures::DetectorPictures(std::span<const HostTensor> arrays) : arrays_(arrays) {
  for (std::size_t index = 0; const HostTensor& array : arrays) {
    if (array.type != ValueType::uint8 || array.shape.size() != 3 || array.size() == 0) {
      fail("{}: expected uint8 [height, width, channels], found {} [{}]", name(index),
           to_string(array.type), fmt::join(array.shape, ", "));
    }
    within(name(index++), [&] { check_picture_size({array.shape[0], array.shape[1]}); });
  }
}

std::filesystem::path DetectorPictures::file(std::size_t index) const {
  return files_.empty() ? std::filesystem::path() : files_[index];
}

std::string DetectorPictures::name(std::size_t index) const {
  return files_.empty() ? fmt::format("picture {}", index) : files_[index].string();
}

Extent DetectorPictures::size(std::size_t index) const {
  if (files_.empty()) return {arrays_[index].shape[0], arrays_[index].shape[1]};
  return size_of_picture(InputFile(files_[index]));
}

FittedPicture DetectorPictures::fit(std::size_t index, const Shape& input,
                                    const Preparation& preparation, FitManner manner,
                                    std::span<std::uint8_t> planes) const {
  std::string encoded =
      files_.empty() ? "" : InputFile(files_[index]).contents(limits::picture_bytes);
  return within(name(index), [&]() -> FittedPicture {
    std::vector<std::uint8_t> half_resized;
    if (!files_.empty()) {
      const auto decoder = open_picture(encoded);
      const PictureFit fit(decoder->size(), decoder->orientation(), input, preparation, manner);
      std::vector<std::uint8_t> decoded;
      fit.apply(decoder->decode(fit.region(), input.channels, decoded), planes, half_resized);
      return {decoder->orientation().turned(decoder->size()), fit.placement()};
    }
    const int channels = arrays_[index].shape[2];
    if (channels != input.channels)
      fail("it has {} channel(s), and the model takes {}", channels, input.channels);
    const HostTensor dense = arrays_[index].as(ValueType::uint8);
    const Extent own = size(index);
    // A fit only reads its rows.
    const ByteRows rows{const_cast<std::uint8_t*>(dense.values<std::uint8_t>().data()),
                        own.width * channels, own.height, own.width * channels};
    const PictureFit fit(own, {}, input, preparation, manner);
    fit.apply(region_of(rows, fit.region(), channels), planes, half_resized);
    return {own, fit.placement()};
  });
}

}  // namespace cnn
