#pragma once

#include <filesystem>

namespace cnn {

/// Where this library's lib/ lies, with share/ and libexec/ beside it.
const std::filesystem::path& install_folder();

}  // namespace cnn
