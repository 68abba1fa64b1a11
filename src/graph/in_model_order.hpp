#pragma once

#include "cnn/images.hpp"
#include "graph/model_data.hpp"

namespace cnn {

/// A view of images as a model's entry takes them: bytes with their channels in its order, and
/// floats fully prepared.
class InModelOrder final : public ImageSource {
 public:
  /// Throws an InputError if the images need a normalisation, and nothing has given one.
  InModelOrder(const ImageSource& images, const ModelData& model);

  [[nodiscard]] std::size_t size() const override { return images_->size(); }
  [[nodiscard]] Shape shape() const override { return images_->shape(); }
  [[nodiscard]] PixelType pixel_type() const override { return images_->pixel_type(); }
  [[nodiscard]] std::vector<UnreadImage> unread() const override { return images_->unread(); }

  [[nodiscard]] bool changes_nothing() const { return !swaps_ && to_bytes_ == 0; }

  void read(std::size_t first, std::span<std::byte> pixels) const override;

 private:
  const ImageSource* images_;
  Normalisation normalisation_;
  float to_bytes_ = 0;  ///< The factor for floats that are still to be normalised, or else 0.
  bool swaps_ = false;
};

}  // namespace cnn
