#pragma once

#include <span>

#include "cnn/workbench.hpp"
#include "output/json.hpp"
#include "output/table.hpp"

namespace cnn::cli {

/// A user's kernel beside the engine's, for each layer. `peak` is the device's, in operations a
/// second.
Json kernel_json(std::span<const KernelComparison> layers, double peak);
Table kernel_table(const Json& layers);

}  // namespace cnn::cli
