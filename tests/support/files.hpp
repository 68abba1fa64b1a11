#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cnn/shape.hpp"

namespace cnn::test {

/// A temporary folder that goes with the object.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path operator/(std::string_view name) const { return folder_ / name; }

  /// Makes the file, and the folders on its way.
  std::filesystem::path write(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path folder_;
};

std::string read_file(const std::filesystem::path& path);

template <class Value>
std::string bytes_of(const std::vector<Value>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

/// A .npy file as NumPy writes it, from a type such as "<f4" and a shape such as "(2, 3)".
std::string npy_file(std::string_view type, std::string_view shape, std::string_view data);
std::vector<float> read_npy_floats(const std::filesystem::path& path);

/// A PNG file from [y][x][channel] bytes.
std::string png_file(const Shape& shape, std::string_view pixels);

}  // namespace cnn::test
