// One work-item for each output value, with everything read straight from global memory.
//
//! kernel convolve
//! global WIDTH, HEIGHT, IMAGES * OUTPUTS

kernel void convolve(global const float* input, global const float* weights,
                     global const float* bias, global float* output, int images) {
  const int x = get_global_id(0), y = get_global_id(1);
  const int image = get_global_id(2) / OUTPUTS, out = get_global_id(2) % OUTPUTS;

  float sum = bias[out];
  for (int in = 0; in < INPUTS; ++in) {
    global const float* map = input + (image * INPUTS + in) * HEIGHT * WIDTH;
    global const float* filter = weights + (out * INPUTS + in) * 9;
    for (int row = 0; row < 3; ++row) {
      for (int column = 0; column < 3; ++column) {
        const int from_y = y + row - 1, from_x = x + column - 1;
        if (from_y >= 0 && from_y < HEIGHT && from_x >= 0 && from_x < WIDTH)
          sum += map[from_y * WIDTH + from_x] * filter[row * 3 + column];
      }
    }
  }
  output[(get_global_id(2) * HEIGHT + y) * WIDTH + x] = fmax(sum, 0.0f);
}
