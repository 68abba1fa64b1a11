#include "system/processor.hpp"

#if defined(__x86_64__) && defined(__linux__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(_M_X64) && !defined(__GNUC__)
#include <intrin.h>

#include <array>
#endif

namespace cnn::system {

#ifdef __x86_64__
namespace {

bool is_granted_amx() {
#ifdef __linux__
  constexpr unsigned bf16_and_int8 = 1U << 22 | 1U << 25;
  constexpr int request_permission = 0x1023;
  constexpr int tile_data = 18;
  unsigned other = 0;
  unsigned features = 0;
  return __get_cpuid_count(7, 0, &other, &other, &other, &features) != 0 &&
         (features & bf16_and_int8) == bf16_and_int8 &&
         syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
#else
  return false;
#endif
}

}  // namespace

bool cpu_has(CpuFeature feature) {
  switch (feature) {
    case CpuFeature::fma:
      return __builtin_cpu_supports("fma");
    case CpuFeature::avx2:
      return __builtin_cpu_supports("avx2");
    case CpuFeature::avx512_bw:
      return __builtin_cpu_supports("avx512bw");
    case CpuFeature::avx512_vnni:
      return __builtin_cpu_supports("avx512vnni");
    case CpuFeature::avx512_bf16:
      return __builtin_cpu_supports("avx512bf16");
    case CpuFeature::amx:
      return is_granted_amx();
  }
  return false;
}
#elif defined(_M_X64)
// The other features serve only PoCL's inline assembly.
bool cpu_has(CpuFeature feature) {
  std::array<int, 4> registers{};
  __cpuid(registers.data(), 1);
  return feature == CpuFeature::fma && (registers[2] & 1 << 12) != 0;
}
#else
bool cpu_has(CpuFeature feature) { return feature == CpuFeature::fma; }
#endif

}  // namespace cnn::system
