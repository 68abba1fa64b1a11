#include "core/install_folder.hpp"

#include <dlfcn.h>

namespace cnn {
namespace {

std::filesystem::path locate_folder() noexcept {
  static const char anchor = 0;
  Dl_info library{};
  ::dladdr(&anchor, &library);
  std::error_code ignored;
  return std::filesystem::weakly_canonical(library.dli_fname, ignored).parent_path().parent_path();
}

// Found on loading: the loader's path may be relative, and the program may change folder later.
const std::filesystem::path located_folder = locate_folder();

}  // namespace

const std::filesystem::path& install_folder() { return located_folder; }

}  // namespace cnn
