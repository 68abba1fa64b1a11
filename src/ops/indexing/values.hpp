#pragma once

#include "ops/layers/simple_layer.hpp"

// What the algorithms of this folder share. Mirrors cl/indexing/values.h.
namespace cnn {

/// simple_source() for kernels with vectors of so many `lanes`.
Source values_source(const Task& task, bool checked = true, int lanes = 1);

/// One index for each such vector of the output.
PerBatch output_values(const Task& task, int lanes = 1);

/// Runs the result_at() of `file` for each.
Recipe each_value(const Task& task, const Source& source, std::string_view file,
                  const Constant& parameters = filled_with(chunk_bytes, 0), int lanes = 1);

/// The task's LAYER_PARAMETERS, and then these.
std::vector<Argument> with_arguments(const Task& task, std::initializer_list<Argument> more);

/// For kernels whose work-items share local memory. On a CPU it is 1.
int sharing_group_size(const Capabilities& device);

}  // namespace cnn
