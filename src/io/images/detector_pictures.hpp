#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "cnn/tensor.hpp"
#include "io/images/picture_fit.hpp"

namespace cnn {

struct FittedPicture {
  Extent size;  ///< Its own, when upright.
  Placement placement;
};

/// Pictures of any sizes, which remember how each was fitted. Threads may share them.
class DetectorPictures {
 public:
  explicit DetectorPictures(std::vector<std::filesystem::path> files) : files_(std::move(files)) {}
  /// Each is upright, of bytes, and [y][x][channel]. They must outlive it.
  explicit DetectorPictures(std::span<const HostTensor> arrays);

  [[nodiscard]] std::size_t count() const { return files_.size() + arrays_.size(); }
  /// Empty for an array.
  [[nodiscard]] std::filesystem::path file(std::size_t index) const;
  /// Its file, or else its place.
  [[nodiscard]] std::string name(std::size_t index) const;
  [[nodiscard]] Extent size(std::size_t index) const;
  /// Fills `planes` as [channel][y][x].
  FittedPicture fit(std::size_t index, const Shape& input, const Preparation& preparation,
                    FitManner manner, std::span<std::uint8_t> planes) const;

 private:
  std::vector<std::filesystem::path> files_;
  std::span<const HostTensor> arrays_;
};

}  // namespace cnn
