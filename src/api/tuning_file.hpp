#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ops/base/task.hpp"

namespace cnn {

/// Makes sure, before a search, that its results can be stored. An empty path means the user's
/// cache.
std::filesystem::path prepare_tuning_file(std::filesystem::path path);

/// Reads the file anew, so that what other runs stored meanwhile stays. One that cannot be read is
/// set aside, which the returned warnings tell.
std::vector<std::string> store_winner(const std::filesystem::path& path, const Task& task,
                                      const Choice& winner);

}  // namespace cnn
