#pragma once

#include "io/file/input_file.hpp"

// For a file of a well-known other format, each throws an InputError that says what it is and what
// works instead.
namespace cnn {

void refuse_foreign_model(const InputFile& file);
void refuse_foreign_images(const InputFile& file);
void refuse_foreign_labels(const InputFile& file);

}  // namespace cnn
