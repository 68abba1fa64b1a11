#pragma once

#include <filesystem>

namespace cnn::test {

void parse_picture(const std::filesystem::path& path);
void parse_preprocess(const std::filesystem::path& path);

}  // namespace cnn::test
