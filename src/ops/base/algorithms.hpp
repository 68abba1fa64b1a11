#pragma once

#include "ops/base/algorithm.hpp"

// Each is defined in the file of its name, and runs the kernels of that name in cl/. Arithmetic,
// scales and activations share `elementwise`; softmax, reductions and layer norm share `rows`. The
// CPU's routines for other layers than convolution are in ops/layers/cpu_*.cpp.
namespace cnn {

const Algorithm& nvidia_stem_pair();
const Algorithm& nvidia_pooled_stem();
const Algorithm& nvidia_whole_bottleneck();
const Algorithm& nvidia_bottleneck();
const Algorithm& gpu_inverted_residual();
const Algorithm& gpu_squeeze_excite();
const Algorithm& nvidia_chain();
const Algorithm& nvidia_normed_gemm();
const Algorithm& cpu_block();
const Algorithm& cpu_chain();
const Algorithm& nvidia_wgmma();
const Algorithm& gpu_depthwise();
const Algorithm& nvidia_short_gemm();
const Algorithm& nvidia_halo();
const Algorithm& nvidia_gemm();
const Algorithm& gpu_matrix();  // It shares gpu_tiled with gpu_packed.
const Algorithm& nvidia_mma();
const Algorithm& gpu_packed();
const Algorithm& cpu_depthwise();
const Algorithm& cpu_planar();
const Algorithm& cpu_winograd();
const Algorithm& cpu_gemm();
const Algorithm& cpu_direct();
const Algorithm& gpu_fused_winograd();
const Algorithm& gpu_winograd();
const Algorithm& gpu_direct();
const Algorithm& general_convolution();
const Algorithm& cpu_pooling();
const Algorithm& cpu_elementwise();
const Algorithm& cpu_layer_norm();
const Algorithm& cpu_attention();
const Algorithm& cpu_concat();
const Algorithm& cpu_rearrange();
const Algorithm& pooling_layer();
const Algorithm& arithmetic_layer();
const Algorithm& scale_layer();
const Algorithm& select_layer();
const Algorithm& pick_layer();
const Algorithm& activation_layer();
const Algorithm& concat_layer();
const Algorithm& pad_layer();
const Algorithm& rearrange_layer();
const Algorithm& channel_softmax_layer();
const Algorithm& reduction_layer();
const Algorithm& layer_norm();
const Algorithm& group_norm();
const Algorithm& local_response_norm();
const Algorithm& adjoin_layer();
const Algorithm& literal_layer();
const Algorithm& resample_layer();
const Algorithm& matrix_product();
const Algorithm& nvidia_wgmma_attention();
const Algorithm& nvidia_attention();
const Algorithm& packed_attention();
const Algorithm& nvidia_product();
const Algorithm& portable_attention();
// These are in ops/indexing/, but for the literal.
const Algorithm& integer_layer();
const Algorithm& integer_literal_layer();
const Algorithm& gather_layer();
const Algorithm& scatter_layer();
const Algorithm& top_k_layer();
const Algorithm& suppression_layer();
const Algorithm& scan_layer();
const Algorithm& locate_layer();
const Algorithm& pool_places_layer();
const Algorithm& sampling_layer();
const Algorithm& region_pooling_layer();

}  // namespace cnn
