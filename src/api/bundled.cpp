#include "cnn/bundled.hpp"

#include <dlfcn.h>

namespace cnn::bundled {
namespace {

std::filesystem::path locate_folder() noexcept {
  static const char anchor = 0;
  Dl_info library{};
  ::dladdr(&anchor, &library);
  std::error_code ignored;
  const auto file = std::filesystem::weakly_canonical(library.dli_fname, ignored);
  return file.parent_path().parent_path() / "share" / "cnn_cifar";
}

// Found on loading: the loader's path may be relative, and the program may change folder later.
const std::filesystem::path folder = locate_folder();

}  // namespace

std::filesystem::path description() { return folder / "vgg16.json"; }
std::filesystem::path weights() { return folder / "vgg16.safetensors"; }
std::filesystem::path sample() { return folder / "sample"; }

}  // namespace cnn::bundled
