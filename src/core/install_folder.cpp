#include "core/install_folder.hpp"

#include "system/files.hpp"
#include "system/process.hpp"

namespace cnn {
namespace {

std::filesystem::path locate_folder() noexcept {
  std::error_code ignored;
  return system::real_path(system::own_module(), ignored).parent_path().parent_path();
}

// Found on loading: the loader's path may be relative, and the program may change folder later.
const std::filesystem::path located_folder = locate_folder();

}  // namespace

const std::filesystem::path& install_folder() { return located_folder; }

}  // namespace cnn
