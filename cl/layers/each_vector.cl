// The kernel of any layer whose own file, above this, says in result_at() how to make one vector.

kernel WORK_GROUP(GROUP_SIZE) void each_vector(LAYER_PARAMETERS,
                                               global const float* restrict parameters) {
  const Sizes sizes = table.at;
  // A GPU's input may have less padding than its output.
  STORE_OWN_VECTORS(ON_CPU || channel < OUTPUT.channels ? result_at(sizes, BUFFERS, cell, channel)
                                                        : (Floats)0)
}
