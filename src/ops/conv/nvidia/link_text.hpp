#pragma once

#include <string>
#include <string_view>

namespace cnn {

/// A whole program as a link of a chain. Its kernel becomes a function, all that it declares gets
/// `suffix` after its name, and its macros end with it. Mirrors cl/conv/nvidia/link.h.
std::string link_text(std::string_view program, std::string_view suffix);

}  // namespace cnn
