#include "core/cache_folder.hpp"

#include <cstdlib>

namespace cnn {

std::filesystem::path cache_folder() {
  namespace fs = std::filesystem;
  // The XDG specification says to ignore a relative path.
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && fs::path(cache).is_absolute()) return fs::path(cache) / "cnn_cifar";
  const char* home = std::getenv("HOME");
  return home != nullptr ? fs::path(home) / ".cache/cnn_cifar" : fs::path{};
}

}  // namespace cnn
