#pragma once

#include <filesystem>

namespace cnn {

/// This library's folder within the user's cache folder; empty if there is none.
std::filesystem::path cache_folder();

}  // namespace cnn
