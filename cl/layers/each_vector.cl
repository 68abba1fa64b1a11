// The kernel of any layer whose own file, above this, says in result_at() how to make one vector.
// A chain holds such a file once for each link, so it may define no other function.

kernel WORK_GROUP(GROUP_SIZE) void each_vector(LAYER_PARAMETERS,
                                               global const float* restrict parameters) {
  const Sizes sizes = table.at;
  STORE_OWN_VECTORS(result_at(sizes, BUFFERS, cell, channel))
}
