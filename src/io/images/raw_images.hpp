#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "cnn/dataset.hpp"
#include "graph/model_data.hpp"
#include "io/images/packed_images.hpp"
#include "io/labels/readings.hpp"

// The image files that have no header: images.bin and the batches of CIFAR-10 and CIFAR-100.

namespace cnn {

inline constexpr Shape cifar_shape{3, 32, 32};

/// Whether its first records start with labels.
bool looks_like_cifar(const InputFile& file);

/// Without a `format`, the file's content decides, and then its size. Throws an InputError if they
/// do not settle it, or if the file does not hold whole images of `shape`.
Packing raw_packing(const InputFile& file, const Shape& shape, std::optional<ImageFormat> format);

/// Of CIFAR-100's two labels, a model of 20 `classes` gets the coarse one and any other the fine.
/// A label that is no class of the model is -1.
LabelReadings read_cifar_labels(const InputFile& file, const Packing& packing, std::size_t classes);

/// Throws an InputError if a picture was skipped, whose black pixels must not pass for its own.
void require_all_read(const ImageSource& images);

void write_float_images(const std::filesystem::path& path, const ImageSource& images,
                        const Normalisation& normalisation);

}  // namespace cnn
