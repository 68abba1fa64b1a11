// A matrix product for each row y of each image, all channels-last:
// OUTPUT[y][m][n] = Σ INPUT[y][m][k] * SECOND[y][k][n].
// One index is a vector of n for TILE values of m, which share each load of SECOND.
#include "layers/simple_layer.h"

#define TILES DIVIDE_UP(OUTPUT.width, TILE)

kernel WORK_GROUP(GROUP_SIZE) void matrix_product(LAYER_PARAMETERS) {
  const Sizes sizes = table.at;
  FOR_OWN_INDICES(index, images * OUTPUT.height * TILES * OUTPUT_VECTORS) {
    const int channel = index % OUTPUT_VECTORS * VECTOR_WIDTH;
    const int first = index / OUTPUT_VECTORS % TILES * TILE;
    const int matrix = index / OUTPUT_VECTORS / TILES;
    const int image = matrix / OUTPUT.height, y = matrix % OUTPUT.height;
    Floats sums[TILE];
    UNROLL for (int m = 0; m < TILE; ++m) sums[m] = 0;
    for (int k = 0; k < INPUT.channels; ++k) {
      const Floats right = real_at(SECOND, operand_1, (Cell){image, y, k}, channel);
      UNROLL for (int m = 0; m < TILE; ++m) {
        const Cell cell = {image, y, min(first + m, OUTPUT.width - 1)};
        sums[m] += one_real_at(INPUT, input, cell, k) * right;
      }
    }
    UNROLL for (int m = 0; m < TILE; ++m) {
      if (first + m >= OUTPUT.width) continue;
      put_real(sizes, OUTPUT_DATA, (Cell){image, y, first + m}, channel, sums[m],
               (Overflow){first_overflow, layer_number});
    }
  }
}
