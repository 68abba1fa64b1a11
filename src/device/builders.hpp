#pragma once

#include <set>
#include <string_view>

#include "device/context.hpp"

// Some drivers build one program at a time in a process, however many threads ask. Other processes
// can build beside it, and hand their binaries over through the disk cache.
namespace cnn {

/// Where that saves time, has processes fill the cache with `sources`, and waits for them. Nothing
/// fails: what they leave undone, Context::program() builds.
void build_ahead(const Context& context, const std::set<std::string_view>& sources);

/// All that such a process does.
void serve_as_builder();

}  // namespace cnn
