#include "support/files.hpp"

#include <fmt/format.h>
#include <stb_image_write.h>

#include <fstream>
#include <random>
#include <sstream>

#include "io/file/npy.hpp"

namespace cnn::test {

Scratch::Scratch()
    : folder_(std::filesystem::temp_directory_path() /
              fmt::format("cnn_cifar-test-{:08x}", std::random_device()())) {
  std::filesystem::create_directory(folder_);
}

Scratch::~Scratch() { std::filesystem::remove_all(folder_); }

std::filesystem::path Scratch::write(std::string_view name, std::string_view contents) const {
  std::filesystem::path path = folder_ / name;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

std::string npy_file(std::string_view type, std::string_view shape, std::string_view data) {
  using namespace std::string_view_literals;
  const std::string dictionary =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}", type, shape);
  return fmt::format("{}{:<117}\n{}", "\x93NUMPY\1\0\x76\0"sv, dictionary, data);
}

std::vector<float> read_npy_floats(const std::filesystem::path& path) {
  const InputFile file(path);
  const std::size_t offset = read_npy_header(file).data_offset;
  return file.values<float>(offset, (file.size() - offset) / sizeof(float));
}

std::string png_file(const Shape& shape, std::string_view pixels) {
  std::string file;
  const auto append = [](void* text, void* bytes, int count) {
    static_cast<std::string*>(text)->append(static_cast<const char*>(bytes), count);
  };
  stbi_write_png_to_func(append, &file, shape.width, shape.height, shape.channels, pixels.data(),
                         0);
  return file;
}

}  // namespace cnn::test
