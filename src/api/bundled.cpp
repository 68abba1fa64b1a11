#include "cnn/bundled.hpp"

#include "core/install_folder.hpp"

namespace cnn::bundled {

std::filesystem::path description() { return install_folder() / "share/cnn_cifar/vgg16.json"; }
std::filesystem::path weights() { return install_folder() / "share/cnn_cifar/vgg16.safetensors"; }
std::filesystem::path sample() { return install_folder() / "share/cnn_cifar/sample"; }

}  // namespace cnn::bundled
