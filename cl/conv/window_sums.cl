// For each output cell of a convolution of bytes, the sum of all the inputs under its window, less
// their zero point. Each pixel's channels are added up once, and then the pixels of each window.
// Both results are int32, as [image][y][x]. One index is a cell.
#include "base/window.h"

kernel WORK_GROUP(GROUP_SIZE) void sum_pixels(global const uchar* input, global int* pixel_sums,
                                              int images) {
  const int whole = INPUT.channels / 16 * 16;
  FOR_OWN_INDICES(index, cell_count(INPUT, images, 1)) {
    const Cell cell = cell_at(INPUT, index, 1);
    uint4 sums = 0;
    for (int channel = 0; channel < whole; channel += 16) {
      const uint4 words = *(global const uint4*)(input + offset_of(INPUT, cell, channel));
      const uint4 pairs = (words & 0x00ff00ffu) + (words >> 8 & 0x00ff00ffu);
      sums += (pairs & 0xffffu) + (pairs >> 16);
    }
    int sum = sums.x + sums.y + sums.z + sums.w;
    for (int channel = whole; channel < INPUT.channels; ++channel)
      sum += input[offset_of(INPUT, cell, channel)];
    pixel_sums[index] = sum - INPUT.channels * (int)INPUT.zero_point;
  }
}

kernel WORK_GROUP(GROUP_SIZE) void sum_windows(global const int* pixel_sums,
                                               global int* window_sums, int images) {
  FOR_OWN_INDICES(index, cell_count(OUTPUT, images, 1)) {
    const Cell position = cell_at(OUTPUT, index, 1);
    const Taps taps = taps_inside(WINDOW, INPUT, position);
    int sum = 0;
    for (int y = taps.top; y < taps.top + taps.height; ++y) {
      for (int x = taps.left; x < taps.left + taps.width; ++x) {
        const Cell cell = under_tap(WINDOW, position, y, x);
        sum += pixel_sums[(cell.image * INPUT.height + cell.y) * INPUT.width + cell.x];
      }
    }
    window_sums[index] = sum;
  }
}
