#include "core/cache_folder.hpp"

#include "system/process.hpp"

namespace cnn {

std::filesystem::path cache_folder() {
  const std::filesystem::path folder = system::user_cache_folder();
  return folder.empty() ? folder : folder / "cnn_cifar";
}

}  // namespace cnn
