#pragma once

#include <algorithm>
#include <cctype>
#include <string>

namespace cnn::cli {

/// As much of a name from a model as any file system takes. It is never hidden, and never a path.
inline std::string file_name_for(std::string name) {
  constexpr std::size_t longest = 100;
  const auto is_unsafe = [](unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '+' && letter != '.';
  };
  std::ranges::replace_if(name, is_unsafe, '_');
  if (name.empty() || name.starts_with('.')) name.insert(0, 1, '_');
  return name.substr(0, longest);
}

}  // namespace cnn::cli
