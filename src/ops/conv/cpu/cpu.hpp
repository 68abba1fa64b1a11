#pragma once

#include <algorithm>
#include <string>

#include "core/arithmetic.hpp"
#include "ops/conv/convolution.hpp"
#include "ops/conv/cpu/links.hpp"

// What the CPU algorithms share.
namespace cnn {

/// An algorithm that runs a layer as one routine.
template <class Base = Algorithm>
class CpuAlgorithm : public Base, public RoutineWriter {
 public:
  [[nodiscard]] Recipe prepare(const Task& task, const Settings& settings) const final {
    return recipe_of_layer(task, routine(task, settings));
  }
};

inline std::string obstacle_to_cpu_form(const Task& task) {
  return task.device.is_cpu() ? "" : "it is written for CPUs";
}

inline Instructions integer_instructions(const Capabilities& device) {
  for (const auto wanted :
       {Instructions::avx512_vnni, Instructions::avx512_bw, Instructions::avx2}) {
    if (device.has(wanted)) return wanted;
  }
  return Instructions::portable;
}

inline bool uses_amx(const Task& task) {
  return task.device.has(Instructions::amx) &&
         (task.is_integer() || task.input().element == Element::bf16);
}

/// convolution_source(), and the switches of cl/conv/cpu/x86.h.
inline Source cpu_source(const Task& task, const Settings& constants, const Routine& routine) {
  const Instructions instructions = routine.instructions;
  return convolution_source(task, constants, Sizes::of_routine(task))
      .define("AVX2", instructions == Instructions::avx2)
      .define("AVX512_BW", instructions == Instructions::avx512_bw)
      .define("AVX512_VNNI", instructions == Instructions::avx512_vnni)
      .define("AVX512_BF16", instructions == Instructions::avx512_bf16)
      .define("AMX", instructions == Instructions::amx);
}

/// AVX2 has 16 vector registers; AVX-512 and NEON have 32.
inline int vector_registers(const Capabilities& device) {
  return device.vector_width == 8 ? 16 : 32;
}

/// How many of them a tile's sums may take. NEON cannot multiply by a value in memory, so it needs
/// more for operands, and 16 sums are enough to keep its four units busy.
inline int sum_registers(const Capabilities& device) {
  return device.vector_width == 4 ? 16 : 3 * vector_registers(device) / 4;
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
  int vectors = vector_registers(task.device) / 8;
  // The channels of a tile share their inputs, so it should not span more groups than it must.
  const int groups = task.convolution()->groups;
  const int channels =
      groups > 1 ? task.convolution()->outputs / groups : task.output.stored_channels();
  while (vectors > 1 && channels % (vectors * task.device.vector_width) != 0) --vectors;
  return {std::min(sum_registers(task.device) / vectors, 12), vectors};
}

/// A core's own cache, which PoCL and others report as local memory.
inline std::size_t core_cache_bytes(const Capabilities& device) {
  return std::clamp<std::size_t>(device.local_bytes, 256 << 10, 2 << 20);
}

/// The sums of so many cells take longer than their weights do to arrive from memory.
inline constexpr int cells_to_hide_weights = 64;

/// Cores that share out a layer's cells keep their values to themselves, but each reads all the
/// weights. With too few cells for that, they share out its channels, in up to `most` slices.
inline int channel_slices(const Task& task, int most) {
  const std::size_t cells = task.batch() * task.output.shape.pixels();
  const int cores = task.device.info.compute_units;
  int slices = 1;
  while (slices < std::min({most, cores, 16}) &&
         cells * slices < std::size_t{cells_to_hide_weights} * cores)
    slices *= 2;
  return slices;
}

/// For a layer that only streams through memory: a few jobs for each core, each of whole `runs` of
/// cells. With too few of those, a job takes some of the channels if `may_slice`.
inline Jobs streaming_jobs(const Task& task, std::size_t run, bool may_slice) {
  const std::size_t wanted = std::size_t{4} * task.device.info.compute_units;
  const std::size_t pixels = task.output.shape.pixels();
  const std::size_t runs = task.batch() * pixels / run;
  const std::size_t slices =
      may_slice ? divide_up<std::size_t>(task.device.info.compute_units, runs) : 1;
  const auto channels =
      static_cast<int>(divide_up<std::size_t>(task.output.stored_channels(), slices));
  return {1, pixels, divide_up(runs, wanted) * run, round_up(channels, 16), run};
}

/// A pixel of a task's input whose real values are zero.
inline Constant zero_pixel(const Task& task) {
  const Tensor& input = task.input();
  return filled_with(std::size_t{1} * input.stored_channels() * size_of(input.element),
                     input.quantisation.zero_point);
}

}  // namespace cnn
