#pragma once

#include <cstddef>
#include <optional>

#include "cnn/images.hpp"
#include "io/file/input_file.hpp"
#include "io/file/npy.hpp"

namespace cnn {

/// How equal records, one for each image, lie in a file.
struct Packing {
  Shape shape;
  std::size_t value_bytes = 1;   ///< 1 for uint8, and 2, 4 or 8 for floats or wider integers.
  std::size_t header_bytes = 0;  ///< Before the first record.
  std::size_t label_bytes = 0;   ///< Before the pixels of each record.
  bool channels_last = false;
  /// An array with a row for each image, if it is big-endian or in Fortran order.
  std::optional<NpyHeader> reordered;
  /// For integers of another type than uint8, which become bytes: the most that one may be.
  unsigned largest_integer = 0;

  [[nodiscard]] std::size_t record_bytes() const {
    return label_bytes + shape.size() * value_bytes;
  }
};

/// The images of an images.bin, a CIFAR batch or an array.
class PackedImages final : public ImageSource {
 public:
  PackedImages(InputFile file, Packing packing)
      : file_(std::move(file)), packing_(std::move(packing)) {}

  [[nodiscard]] std::string name() const { return file_.name(); }
  [[nodiscard]] std::size_t size() const override;
  [[nodiscard]] Shape shape() const override { return packing_.shape; }
  [[nodiscard]] PixelType pixel_type() const override;
  void read(std::size_t first, std::span<std::byte> pixels) const override;

 private:
  InputFile file_;
  Packing packing_;
};

/// Throws an InputError unless the array holds images of `shape`.
Packing array_packing(const InputFile& file, const NpyHeader& header, const Shape& shape);

}  // namespace cnn
