// How tensors lie in memory, and loads and stores of every element type. Mirrors
// ops/base/tensor.hpp.
#include "base/common.h"

enum { F32, TF32, F16, BF16, U8, I32 };
enum { PLANAR, CHANNELS_LAST, IMAGE_TILED };

typedef struct {
  int element, order;
  int channels, stored_channels, pitch, height, width, stored_images;
  float scale, inverse_scale, zero_point;
  int ring_rows;
} Tensor;

// One pixel of one image.
typedef struct {
  int image, y, x;
} Cell;

#define LARGEST_HALF 65504.0f

INLINE int element_size(int element) {
  return element == U8 ? 1 : element == F16 || element == BF16 ? 2 : 4;
}

INLINE bool contains(Tensor tensor, int y, int x) {
  return (uint)y < (uint)tensor.height && (uint)x < (uint)tensor.width;
}

// In elements. Outside a ring it is linear in y and x, so a step to a neighbour is a constant.
INLINE uint offset_of(Tensor tensor, Cell cell, uint channel) {
  const uint image = cell.image;
  const uint pixel = cell.y * tensor.width + cell.x;
  const uint pixels = tensor.height * tensor.width;
  if (tensor.order == PLANAR) return (image * tensor.channels + channel) * pixels + pixel;
  if (tensor.order == CHANNELS_LAST && ON_CPU) {
    const uint row = (image * tensor.height + cell.y) & (tensor.ring_rows - 1);
    return (row * tensor.width + cell.x) * tensor.pitch + channel;
  }
  if (tensor.order == CHANNELS_LAST) {
    return (image * pixels + pixel) * tensor.pitch + channel;
  }
  const uint piece = SMALLER(16 / element_size(tensor.element), tensor.stored_channels);
  const uint chunk = SMALLER(4 * piece, (uint)tensor.stored_channels);
  const uint slab = pixel * (tensor.stored_channels / chunk) + channel / chunk;
  return (slab * tensor.stored_images + image / 8 * 8) * chunk +
         (channel % chunk / piece * 8 + image % 8) * piece + channel % piece;
}

// Counts cells as [image / image_group][y][x][image % image_group].
INLINE Cell cell_at(Tensor tensor, uint index, uint image_group) {
  const uint pixels = tensor.height * tensor.width;
  const uint pixel = index / image_group % pixels;
  const Cell cell = {index / image_group / pixels * image_group + index % image_group,
                     pixel / tensor.width, pixel % tensor.width};
  return cell;
}

// Without cell_at()'s divisions.
INLINE Cell next_cell(Tensor tensor, Cell cell) {
  if (cell.x + 1 < tensor.width) return (Cell){cell.image, cell.y, cell.x + 1};
  return cell.y + 1 < tensor.height ? (Cell){cell.image, cell.y + 1, 0} : (Cell){cell.image + 1};
}

INLINE uint cell_count(Tensor tensor, int images, int image_group) {
  return ROUND_UP(images, image_group) * tensor.height * tensor.width;
}

// Loads and stores deal in stored values: real ones for floats, quantised ones for U8, and for I32
// an integer's bits, which only the kernels that move values may be given.
#define DEQUANTISE(tensor, stored) \
  ((tensor).element == U8 ? ((stored) - (tensor).zero_point) * (tensor).scale : (stored))
#define DEQUANTISE_SUM(tensor, sum, terms) \
  ((tensor).element == U8 ? ((sum) - (terms) * (tensor).zero_point) * (tensor).scale : (sum))
#define QUANTISE(tensor, real) \
  ((tensor).element == U8 ? (real) * (tensor).inverse_scale + (tensor).zero_point : (real))

INLINE float load_one(int element, global const void* data, uint offset) {
  if (element == F16) return vload_half(offset, (global const half*)data);
  if (element == BF16) return as_float((uint)((global const ushort*)data)[offset] << 16);
  if (element == U8) return ((global const uchar*)data)[offset];
  return ((global const float*)data)[offset];
}

// A stored value on its way from one type to another.
INLINE float converted_one(int from, int to, float stored) {
  if ((from == I32) == (to == I32)) return stored;
  return from == I32 ? (float)as_int(stored) : as_float(convert_int_sat_rte(stored));
}

INLINE Floats from_halves(int element, WIDE(ushort) bits) {
  return element == F16 ? WIDE(vloada_half)(0, (const half*)&bits)
                        : WIDE(as_float)(WIDE(convert_uint)(bits) << 16);
}

// NVIDIA's compiler would move eight bytes four at a time, but moves words all at once.
#define AS_WORDS (VECTOR_WIDTH == 8 && !ON_CPU)

// `offset` is a multiple of VECTOR_WIDTH, here and in store().
INLINE Floats load(int element, global const void* data, uint offset) {
#if AS_WORDS
  if (element == U8) {
    const uint2 words = *(global const uint2*)((global const uchar*)data + offset);
    return convert_float8((uchar8)(as_uchar4(words.x), as_uchar4(words.y)));
  }
#endif
  if (element == F16 && ON_CPU) return WIDE(vloada_half)(0, (global const half*)data + offset);
  if (element_size(element) == 2) {
    // Through a register, as in store().
    return from_halves(element, *(global const WIDE(ushort)*)((global const ushort*)data + offset));
  }
  if (element == U8) {
    return WIDE(convert_float)(*(global const WIDE(uchar)*)((global const uchar*)data + offset));
  }
  return *(global const Floats*)((global const float*)data + offset);
}

// Rounds to nearest even by clearing low bits. A NaN stays one.
INLINE Uints round_off(Floats values, int dropped) {
  const Uints bits = WIDE(as_uint)(values);
  const uint unit = 1u << dropped;
  const Uints rounded = (bits + (unit / 2 - 1) + ((bits >> dropped) & 1)) & ~(unit - 1);
  return values == values ? rounded : (Uints)0x7fc00000;
}

// Adding this to a small number leaves it, rounded to nearest even, in the float's lowest bits.
#define ROUNDING_BIAS 0x1.8p23f

// Where a kernel says that a layer's output does not fit fp16. The earliest layer wins.
typedef struct {
  global int* first_layer;
  int layer;
} Overflow;

INLINE void report(Overflow overflow) { atomic_min(overflow.first_layer, overflow.layer); }

// An infinity is a half already, and no overflow. The second test is seldom reached.
INLINE void check_range(int element, Floats values, Overflow overflow) {
  if (element != F16) return;
  const Ints past = fabs(values) > LARGEST_HALF;
  if (ANY(past) && ANY(past && isfinite(values))) report(overflow);
}

// The values lie from 0 to 255.
INLINE void store_bytes(global void* data, uint offset, Floats values) {
  const WIDE(uchar) bytes = WIDE(convert_uchar)(WIDE(as_uint)(values + ROUNDING_BIAS) & 0xff);
#if AS_WORDS
  *(global uint2*)((global uchar*)data + offset) = (uint2)(as_uint(bytes.lo), as_uint(bytes.hi));
#else
  *(global WIDE(uchar)*)((global uchar*)data + offset) = bytes;
#endif
}

INLINE void store_unchecked(int element, global void* data, uint offset, Floats values) {
  if (element == F16) {
    // Through a register, or NVIDIA's compiler stores each half on its own.
    WIDE(ushort) bits;
    WIDE(vstorea_half)(values, 0, (half*)&bits);
    *(global WIDE(ushort)*)((global ushort*)data + offset) = bits;
  } else if (element == BF16) {
    *(global WIDE(ushort)*)((global ushort*)data + offset) =
        WIDE(convert_ushort)(round_off(values, 16) >> 16);
  } else if (element == U8) {
    values = LARGER(values, (Floats)0);
    store_bytes(data, offset, SMALLER(values, (Floats)255));
  } else {
    *(global Floats*)((global float*)data + offset) =
        element == TF32 ? WIDE(as_float)(round_off(values, 13)) : values;
  }
}

INLINE void store(int element, global void* data, uint offset, Floats values, Overflow overflow) {
  check_range(element, values, overflow);
  store_unchecked(element, data, offset, values);
}

// A CPU may learn the bounds only as it runs, and then a test would cost more than it saves.
INLINE Floats clamp_to(Floats values, float low, float high) {
  if (ON_CPU || low > -INFINITY) values = LARGER(values, (Floats)low);
  if (ON_CPU || high < INFINITY) values = SMALLER(values, (Floats)high);
  return values;
}
