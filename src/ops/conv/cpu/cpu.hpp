#pragma once

#include <algorithm>
#include <string>

#include "ops/conv/convolution.hpp"

// What the CPU algorithms share. Mirrors cl/conv/cpu/cpu.h.
namespace cnn {

inline std::string objection_to_cpu_form(const Task& task) {
  return task.device.is_cpu() ? "" : "it is written for CPUs";
}

inline Instructions integer_instructions(const Capabilities& device) {
  for (const auto wanted :
       {Instructions::avx512_vnni, Instructions::avx512_bw, Instructions::avx2}) {
    if (device.has(wanted)) return wanted;
  }
  return Instructions::portable;
}

/// convolution_source(), and the switches of cl/conv/cpu/x86.h.
inline Source cpu_source(const Task& task, const Settings& settings, Instructions instructions) {
  return convolution_source(task, settings)
      .define("AVX2", instructions == Instructions::avx2)
      .define("AVX512_BW", instructions == Instructions::avx512_bw)
      .define("AVX512_VNNI", instructions == Instructions::avx512_vnni)
      .define("AVX512_BF16", instructions == Instructions::avx512_bf16);
}

/// AVX2 has 16 vector registers; AVX-512 and NEON have 32.
inline int vector_registers(const Capabilities& device) {
  return device.vector_width == 8 ? 16 : 32;
}

/// Whether a tile of "rows" by "vectors" sums, and its operands, stay in registers.
inline bool tile_fits_registers(const Capabilities& device, const Settings& settings) {
  const int rows = settings.at("rows");
  const int vectors = settings.at("vectors");
  return rows * vectors + std::min(rows, vectors) + 1 <= vector_registers(device);
}

struct RegisterTile {
  int rows;
  int vectors;
};

/// The widest tile that leaves no lanes idle, with as many rows as the registers hold.
inline RegisterTile largest_tile(const Task& task) {
  const int registers = vector_registers(task.device);
  int vectors = registers / 8;
  while (task.output.stored_channels() % (vectors * task.device.vector_width) != 0) --vectors;
  return {std::min(3 * registers / 4 / vectors, 12), vectors};
}

/// One work-item for each core. They draw their jobs from a counter.
inline Launch launch_on_every_core(const Capabilities& device, std::vector<Argument> arguments) {
  return {"convolve", 1, [cores = device.info.compute_units](std::size_t) { return cores; },
          std::move(arguments)};
}

inline Constant job_counter() { return filled_with(sizeof(int), 0); }

}  // namespace cnn
