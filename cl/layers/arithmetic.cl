// INPUT OPERATOR SECOND, value by value, with axes of size 1 repeated.
#include "layers/simple_layer.h"

kernel WORK_GROUP(GROUP_SIZE) void arithmetic(SIMPLE_PARAMETERS) {
  STORE_OWN_VECTORS(broadcast_at(INPUT, input, cell, channel)
                        OPERATOR broadcast_at(SECOND, second, cell, channel))
}
