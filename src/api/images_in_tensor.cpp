#include <fmt/ranges.h>

#include "cnn/images.hpp"
#include "core/copy_values.hpp"
#include "core/fail.hpp"

namespace cnn {
namespace {

class ImagesInTensor final : public ImageSource {
 public:
  explicit ImagesInTensor(HostTensor tensor) : tensor_(std::move(tensor)) {}

  [[nodiscard]] std::size_t size() const override { return tensor_.shape[0]; }
  [[nodiscard]] Shape shape() const override {
    return {tensor_.shape[1], tensor_.shape[2], tensor_.shape[3]};
  }
  [[nodiscard]] PixelType pixel_type() const override {
    return is_real(tensor_.type) ? PixelType::float32 : PixelType::uint8;
  }
  void read(std::size_t first, std::span<std::byte> pixels) const override {
    gather(tensor_, first * shape().size(),
           is_real(tensor_.type) ? ValueType::float32 : ValueType::uint8, pixels);
  }
  [[nodiscard]] const HostTensor* tensor() const override { return &tensor_; }

 private:
  HostTensor tensor_;
};

}  // namespace

std::unique_ptr<ImageSource> images_in(HostTensor tensor) {
  if (tensor.shape.size() != 4 || (!is_real(tensor.type) && tensor.type != ValueType::uint8)) {
    fail("images are [n, channels, height, width] of uint8 or floats, not [{}] of {}",
         fmt::join(tensor.shape, ", "), to_string(tensor.type));
  }
  tensor.check();
  return std::make_unique<ImagesInTensor>(tensor.is_on_device() ? tensor.as(tensor.type) : tensor);
}

}  // namespace cnn
