#pragma once

#include <filesystem>

#include "cnn/output_file.hpp"

namespace cnn {

/// Whether this library wrote the file as a result of that kind. One that cannot be read is none.
bool is_earlier_result(const std::filesystem::path& path, OutputKind kind);

}  // namespace cnn
