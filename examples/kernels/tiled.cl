// The convolution as a matrix product: [out][in, tap] times [in, tap][image, y, x]. A work-group
// makes 64 outputs of 64 pixels from tiles in local memory, one input map at a time. A work-item
// keeps 8 x 8 of those sums in registers, so it does 64 products for every 16 values that it reads.
//
//! kernel convolve
//! global round_up(IMAGES * HEIGHT * WIDTH, 64) / 8, round_up(OUTPUTS, 64) / 8
//! local 8, 8

#define PIXELS (HEIGHT * WIDTH)

kernel void convolve(global const float* input, global const float* weights,
                     global const float* bias, global float* output, int images) {
  local float patches[9][64], filters[9][64];
  const int first_pixel = get_group_id(0) * 64, first_out = get_group_id(1) * 64;

  // Each of the 64 work-items fetches the patch of one pixel and the filter of one output.
  const int own = get_local_id(1) * 8 + get_local_id(0);
  const int fetched = min(first_pixel + own, images * PIXELS - 1);
  global const float* maps = input + fetched / PIXELS * INPUTS * PIXELS;
  global const float* filter = weights + min(first_out + own, OUTPUTS - 1) * INPUTS * 9;

  float8 sums[8] = {0};
  for (int in = 0; in < INPUTS; ++in) {
#pragma unroll
    for (int tap = 0; tap < 9; ++tap) {
      const int y = fetched % PIXELS / WIDTH + tap / 3 - 1, x = fetched % WIDTH + tap % 3 - 1;
      const bool inside = y >= 0 && y < HEIGHT && x >= 0 && x < WIDTH;
      patches[tap][own] = inside ? maps[in * PIXELS + y * WIDTH + x] : 0;
      filters[tap][own] = filter[in * 9 + tap];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int tap = 0; tap < 9; ++tap) {
      const float8 values = vload8(get_local_id(0), patches[tap]);
#pragma unroll
      for (int row = 0; row < 8; ++row)
        sums[row] = fma(values, (float8)filters[tap][get_local_id(1) * 8 + row], sums[row]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#pragma unroll
  for (int row = 0; row < 8; ++row) {
    const int out = get_global_id(1) * 8 + row;
    float values[8];
    vstore8(sums[row], 0, values);
    for (int lane = 0; lane < 8; ++lane) {
      const int pixel = get_global_id(0) * 8 + lane;
      if (out < OUTPUTS && pixel < images * PIXELS)
        output[(pixel / PIXELS * OUTPUTS + out) * PIXELS + pixel % PIXELS] =
            fmax(values[lane] + bias[out], 0.0f);
    }
  }
}
