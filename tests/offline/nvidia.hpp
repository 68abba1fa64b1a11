#pragma once

#include <fmt/format.h>

#include <regex>

#include "device/vendors.hpp"
#include "ops/base/recipe.hpp"
#include "support/files.hpp"
#include "support/shell.hpp"

// Without a GPU, clang and ptxas still tell whether the NVIDIA kernels are valid and spill nothing.
namespace cnn::test {

inline constexpr std::string_view builtins = "/usr/lib/clc/nvptx64--nvidiacl.bc";

inline bool can_compile_for_nvidia() {
  return run_shell(fmt::format("(which clang-15 && which ptxas && ls {}) >/dev/null 2>&1",
                               builtins)) == 0;
}

inline Capabilities hopper() {
  return {.info = {.name = "Hopper", .kind = DeviceKind::gpu, .compute_units = 132},
          .largest_work_group = 1024,
          .local_bytes = 48 << 10,
          .has_many_registers = true,
          .has_fma = true,
          .instructions = {Instructions::portable, Instructions::mma_sync,
                           Instructions::tensor_maps, Instructions::wgmma}};
}

/// What the tools say about a recipe's kernels.
inline std::string compile_for_nvidia(const Recipe& recipe) {
  const Scratch scratch;
  const auto run = [&](const std::string& command) {
    return run_shell(fmt::format("cd '{}' && {} >>log 2>&1", scratch.folder().string(), command)) ==
           0;
  };
  scratch.write("kernel.cl", recipe.source.text());
  // libclc has no native_exp for NVIDIA, so another function of one instruction stands in.
  // NVIDIA's compiler takes none of clang's extensions, such as variadic macros.
  if (run(fmt::format(
          "clang-15 -O3 -pedantic-errors -cl-std=CL1.2 -target nvptx64-nvidia-nvcl -march=sm_86 -S "
          "-Dnative_exp=native_sqrt -Xclang -mlink-builtin-bitcode -Xclang {} "
          "kernel.cl -o kernel.ptx",
          builtins))) {
    const bool hopper_only = recipe.instructions > Instructions::mma_sync;
    std::string ptx = read_file(scratch / "kernel.ptx");
    ptx = std::regex_replace(
        ptx, std::regex(R"(\.version .*\n\.target \w+)"),
        hopper_only ? ".version 8.5\n.target sm_90" : ".version 8.4\n.target sm_80");
    // Unlike the driver, clang leaves the work-group size out.
    for (const Launch& launch : recipe.launches) {
      ptx.insert(ptx.find("\n{", ptx.find(".entry " + launch.kernel)),
                 fmt::format("\n.reqntid {}", launch.group_size));
    }
    scratch.write("kernel.ptx", has_ptx_marks(recipe.source.text()) ? follow_ptx_marks(ptx) : ptx);
    run(fmt::format("ptxas -v -arch={} kernel.ptx", hopper_only ? "sm_90a" : "sm_80"));
  }
  return read_file(scratch / "log");
}

}  // namespace cnn::test
