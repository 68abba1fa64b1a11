#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "graph/graph.hpp"
#include "json/json.hpp"

// The members that several kinds of layer have in a description.
namespace cnn {

struct OperationReader {
  std::string_view op;
  Operation (*read)(Fields&);
};

/// For these two, `names` are in the order of the enumeration.
const char* name_of(const auto& names, auto kind) {
  return names.at(static_cast<std::size_t>(kind));
}

template <class Kind>
auto to_one_of(const auto& names) {
  return [&names](const Json& value) {
    const auto* found = std::ranges::find(names, to_text(value));
    if (found == names.end()) fail_expecting(fmt::format("{}", fmt::join(names, " or ")), value);
    return static_cast<Kind>(found - names.begin());
  };
}

bool to_truth(const Json& value);
Extent to_extent(const Json& value);

Window read_window(Fields& layer, Extent size, Extent usual_stride);
Json write_windowed(std::string_view op, const Window& window);

View::Axis to_loop(const Json& value);
Json write_loops(const View& view);
/// From the members that start with `part`.
View read_view(Fields& layer, const std::string& part);
void write_view(Json& layer, const std::string& part, const View& view);

}  // namespace cnn
