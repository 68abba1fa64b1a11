// Copies a tensor of any layout into a planar or channels-last one without padding, of any type.
// One index is a tile of TILE_PIXELS x TILE_CHANNELS, and neighbours write neighbouring values.
// A GPU's tile is one sector of a cell, and a CPU's gives a cache line to every plane.
#include "base/tensor.h"

#define PIXELS (OUTPUT.height * OUTPUT.width)
#define TILES_ALONG DIVIDE_UP(PIXELS, TILE_PIXELS)
#define TILES_DEEP DIVIDE_UP(OUTPUT.channels, TILE_CHANNELS)

// Offsets are linear in a row, so the whole map can be taken for one.
INLINE uint offset_in_map(Tensor tensor, uint image, uint pixel, uint channel) {
  return offset_of(tensor, (Cell){image, 0, pixel}, channel);
}

// In 64 bits, a CPU's compiler knows that offsets from there do not wrap around within the tile.
INLINE global uchar* byte_at(Tensor tensor, global const void* data, uint offset) {
  return (global uchar*)data + offset * (size_t)element_size(tensor.element);
}

INLINE void copy_value(Sizes sizes, global const void* restrict input, global void* restrict output,
                       uint from, uint to) {
  if (INPUT.element != OUTPUT.element || INPUT.scale != OUTPUT.scale ||
      INPUT.zero_point != OUTPUT.zero_point) {
    const float real = converted_one(INPUT.element, OUTPUT.element,
                                     DEQUANTISE(INPUT, load_one(INPUT.element, input, from)));
    store_unchecked(OUTPUT.element, output, to, QUANTISE(OUTPUT, real));
  } else if (element_size(INPUT.element) == 4) {
    ((global uint*)output)[to] = ((global const uint*)input)[from];
  } else if (element_size(INPUT.element) == 2) {
    ((global ushort*)output)[to] = ((global const ushort*)input)[from];
  } else {
    ((global uchar*)output)[to] = ((global const uchar*)input)[from];
  }
}

INLINE void copy_tile(Sizes sizes, global const void* restrict input, global void* restrict output,
                      uint image, uint first_pixel, int pixels, uint first_channel) {
  const int channels = min((uint)TILE_CHANNELS, OUTPUT.channels - first_channel);
#if ON_CPU
  if (PIXELS == 1 && (INPUT.order == PLANAR || INPUT.order == CHANNELS_LAST)) {
    global const void* source =
        byte_at(INPUT, input, offset_in_map(INPUT, image, 0, first_channel));
    global void* target = byte_at(OUTPUT, output, offset_in_map(OUTPUT, image, 0, first_channel));
    for (int channel = 0; channel < channels; ++channel)
      copy_value(sizes, source, target, channel, channel);
    return;
  }
  for (int channel = 0; channel < channels; ++channel) {
#else
  UNROLL for (int channel = 0; channel < TILE_CHANNELS; ++channel) {
    if (channel >= channels) break;
#endif
    global const void* source =
        byte_at(INPUT, input, offset_in_map(INPUT, image, first_pixel, first_channel + channel));
    global void* target =
        byte_at(OUTPUT, output, offset_in_map(OUTPUT, image, first_pixel, first_channel + channel));
    UNROLL for (int pixel = 0; pixel < TILE_PIXELS; ++pixel) {
      if (pixel < pixels)
        copy_value(sizes, source, target, offset_in_map(INPUT, 0, pixel, 0), pixel);
    }
  }
}

kernel WORK_GROUP(GROUP_SIZE) void unpack(global const void* restrict input,
                                          global void* restrict output, int images,
                                          SizeTable table) {
  const Sizes sizes = table.at;
  FOR_OWN_INDICES(index, images * TILES_ALONG * TILES_DEEP) {
    const uint image = index / (TILES_ALONG * TILES_DEEP);
    const uint tile = index % (TILES_ALONG * TILES_DEEP);
    const bool planar = OUTPUT.order == PLANAR;
    const uint pixel = (planar ? tile % TILES_ALONG : tile / TILES_DEEP) * TILE_PIXELS;
    const uint channel = (planar ? tile / TILES_ALONG : tile % TILES_DEEP) * TILE_CHANNELS;
    if (pixel + TILE_PIXELS <= PIXELS) {
      copy_tile(sizes, input, output, image, pixel, TILE_PIXELS, channel);
    } else {
      copy_tile(sizes, input, output, image, pixel, PIXELS - pixel, channel);
    }
  }
}
