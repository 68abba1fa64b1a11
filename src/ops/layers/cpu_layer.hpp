#pragma once

#include "ops/conv/cpu/cpu.hpp"

// What the CPU's routines of layers other than convolution share. Mirrors cl/layers/cpu_layer.h.
namespace cnn {

inline Source cpu_layer_source(const Task& task, const Sizes& sizes) {
  return Source(task.device)
      .define_code("INPUT", sizes.of(task.input()))
      .define_code("OUTPUT", sizes.of(task.output))
      .define_code("LOW", sizes.of(task.layer.clamp.low))
      .define_code("HIGH", sizes.of(task.layer.clamp.high));
}

}  // namespace cnn
