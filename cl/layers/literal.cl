// Gives every image the same `values`, which lie as one image of VALUES.
#include "layers/simple_layer.h"

kernel WORK_GROUP(GROUP_SIZE) void literal(LAYER_PARAMETERS, global const float* values) {
  STORE_OWN_VECTORS(real_at(VALUES, values, (Cell){0, cell.y, cell.x}, channel))
}
