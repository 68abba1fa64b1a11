// The first and last passes of gpu_winograd.cl. One index is a vector of channels of one tile.
#include "conv/winograd.h"

kernel WORK_GROUP(GROUP_SIZE) void transform_patches(CONVOLUTION_PARAMETERS,
                                                     global float* patches) {
  const Sizes sizes = table.at;
  const int channels = LAYER.input.stored_channels, vectors = channels / VECTOR_WIDTH;
  FOR_OWN_INDICES(index, tile_count(LAYER, images) * vectors) {
    const uint tile = index / vectors;
    const int channel = index % vectors * VECTOR_WIDTH;
    transform_input(sizes, BUFFERS, cell_at(tile_map(LAYER), tile, 1), channel,
                    patches + tile * PLANES * channels + channel, channels);
  }
}

kernel WORK_GROUP(GROUP_SIZE) void transform_products(CONVOLUTION_PARAMETERS,
                                                      global const float* products) {
  const Sizes sizes = table.at;
  const int channels = LAYER.output.stored_channels, vectors = channels / VECTOR_WIDTH;
  FOR_OWN_INDICES(index, tile_count(LAYER, images) * vectors) {
    const uint tile = index / vectors;
    const int channel = index % vectors * VECTOR_WIDTH;
    transform_output(sizes, BUFFERS, cell_at(tile_map(LAYER), tile, 1), channel,
                     products + tile * PLANES * channels + channel, channels);
  }
}
