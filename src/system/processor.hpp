#pragma once

namespace cnn::system {

enum class CpuFeature { fma, avx2, avx512_bw, avx512_vnni, avx512_bf16, amx };

/// Whether this process may use it. Linux ends one that uses AMX unasked, so this asks for that.
bool cpu_has(CpuFeature feature);

}  // namespace cnn::system
