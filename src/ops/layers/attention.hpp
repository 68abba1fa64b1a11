#pragma once

#include <string>

#include "ops/base/source.hpp"

// What the attention algorithms share. Mirrors cl/layers/attention.h.
namespace cnn {

/// Launches `kernel`, from the file of its name.
Recipe attention_recipe(const Task& task, const std::string& kernel, Source source, int group_size,
                        PerBatch groups);

}  // namespace cnn
