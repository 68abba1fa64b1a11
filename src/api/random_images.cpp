#include <random>

#include "cnn/benchmark.hpp"

namespace cnn {
namespace {

class RandomImages final : public ImageSource {
 public:
  RandomImages(const Shape& shape, std::size_t count) : shape_(shape), count_(count) {}

  [[nodiscard]] std::size_t size() const override { return count_; }
  [[nodiscard]] Shape shape() const override { return shape_; }
  [[nodiscard]] PixelType pixel_type() const override { return PixelType::uint8; }

  /// Each image is seeded by its index, so it is the same however it is reached.
  void read(std::size_t first, std::span<std::byte> pixels) const override {
    for (; pixels.size() >= shape_.size(); pixels = pixels.subspan(shape_.size())) {
      std::mt19937 random(first++);
      for (std::byte& pixel : pixels.first(shape_.size())) pixel = static_cast<std::byte>(random());
    }
  }

 private:
  Shape shape_;
  std::size_t count_;
};

}  // namespace

std::unique_ptr<ImageSource> random_images(const Shape& shape, std::size_t count) {
  return std::make_unique<RandomImages>(shape, count);
}

}  // namespace cnn
