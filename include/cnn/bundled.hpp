#pragma once

#include <filesystem>

#pragma GCC visibility push(default)
/// The files that come with the library. They lie in ../share/cnn_cifar, seen from its own folder.
namespace cnn::bundled {

/// The description of VGG-16.
std::filesystem::path description();
/// VGG-16 trained on CIFAR-10, as safetensors.
std::filesystem::path weights();
/// Twenty CIFAR-10 test pictures in class folders.
std::filesystem::path sample();

}  // namespace cnn::bundled
#pragma GCC visibility pop
