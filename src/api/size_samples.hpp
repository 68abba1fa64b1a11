#pragma once

#include <cstddef>
#include <vector>

#include "graph/model_data.hpp"

namespace cnn {

/// An open model at sizes that stand for those still to come, given its first call's. The first is
/// a picture's usual size, which every stride divides. The second is odd at every scale, and so has
/// the pads and crops that only some sizes need. The third is small, for quick trials. Those that
/// the model does not take are left out.
std::vector<ModelData> sample_sizes(const ModelData& open, const std::vector<Dims>& first,
                                    std::size_t images);

}  // namespace cnn
