#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

namespace cnn::test {

/// Reads a file as the program would. Anything but success or an InputError is a fault.
using Parser = std::function<void(const std::filesystem::path&)>;

/// By the name of their folder in seeds/.
const std::map<std::string, Parser>& parsers();

}  // namespace cnn::test
