// Two kernels. The first convolves each input map with each filter on its own. The second adds
// those partial sums up, with the bias and the ReLU. The scratch is [image][out][in][y][x].
//
//! scratch IMAGES * OUTPUTS * INPUTS * HEIGHT * WIDTH
//! kernel convolve_maps
//! global HEIGHT * WIDTH, INPUTS, IMAGES * OUTPUTS
//! kernel reduce
//! global HEIGHT * WIDTH, IMAGES * OUTPUTS

#define PIXELS (HEIGHT * WIDTH)

kernel void convolve_maps(global const float* input, global const float* weights,
                          global const float* bias, global float* output, global float* scratch,
                          int images) {
  const int pixel = get_global_id(0), in = get_global_id(1);
  const int image = get_global_id(2) / OUTPUTS, out = get_global_id(2) % OUTPUTS;
  global const float* map = input + (image * INPUTS + in) * PIXELS;
  global const float* filter = weights + (out * INPUTS + in) * 9;

  float sum = 0;
  for (int tap = 0; tap < 9; ++tap) {
    const int y = pixel / WIDTH + tap / 3 - 1, x = pixel % WIDTH + tap % 3 - 1;
    if (y >= 0 && y < HEIGHT && x >= 0 && x < WIDTH) sum += map[y * WIDTH + x] * filter[tap];
  }
  scratch[(get_global_id(2) * INPUTS + in) * PIXELS + pixel] = sum;
}

kernel void reduce(global const float* input, global const float* weights, global const float* bias,
                   global float* output, global float* scratch, int images) {
  const int pixel = get_global_id(0), map = get_global_id(1);
  float sum = bias[map % OUTPUTS];
  for (int in = 0; in < INPUTS; ++in) sum += scratch[(map * INPUTS + in) * PIXELS + pixel];
  output[map * PIXELS + pixel] = fmax(sum, 0.0f);
}
