#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "cnn/images.hpp"
#include "cnn/preparation.hpp"

namespace cnn {

/// Picture files, decoded on all cores as they are read and fitted to one shape.
class Pictures final : public ImageSource {
 public:
  Pictures(std::vector<std::filesystem::path> files, const Shape& shape, Preparation preparation,
           bool skip_bad = false);

  [[nodiscard]] std::size_t size() const override { return files_.size(); }
  [[nodiscard]] Shape shape() const override { return shape_; }
  [[nodiscard]] PixelType pixel_type() const override { return PixelType::uint8; }
  void read(std::size_t first, std::span<std::byte> pixels) const override;
  [[nodiscard]] std::vector<UnreadImage> unread() const override;

 private:
  void read_one(std::size_t index, std::span<std::uint8_t> planes) const;

  std::vector<std::filesystem::path> files_;
  Shape shape_;
  Preparation preparation_;
  bool skip_bad_;
  mutable std::mutex mutex_;
  mutable std::map<std::size_t, std::string> errors_;
};

}  // namespace cnn
