#pragma once

#include <fmt/format.h>

#include <regex>
#include <sstream>

#include "support/files.hpp"
#include "support/shell.hpp"
#include "support/skip.hpp"

// Without such a GPU, clang and ocloc still tell whether a kernel is valid there and spills
// nothing.
namespace cnn::test {

inline constexpr std::string_view amd_builtins = "/usr/lib/clc/amdgcn--amdhsa.bc";

inline bool can_compile_for_amd() {
  if (run_shell(fmt::format("(which clang-22 && ls {}) >/dev/null 2>&1", amd_builtins)) == 0)
    return true;
  skip("compiling for AMD needs clang-22 and libclc-15");
  return false;
}

inline bool can_compile_for_intel() {
  if (run_shell("which ocloc >/dev/null") == 0) return true;
  skip("compiling for Intel needs ocloc, from intel-opencl-icd");
  return false;
}

/// What the compiler says, with the assembly.
inline std::string compile_for_gpu(std::string_view target, const std::string& source) {
  const Scratch scratch;
  scratch.write("kernel.cl", source);
  const std::string command =
      target.starts_with("gfx")
          ? fmt::format(
                "clang-22 -w -O3 -cl-std=CL1.2 -cl-denorms-are-zero -target amdgcn-amd-amdhsa "
                "-mcpu={} -nogpulib -S -o "
                "- "
                "-Xclang -mlink-builtin-bitcode -Xclang {} kernel.cl",
                target, amd_builtins)
          : fmt::format(
                "(IGC_ShaderDumpEnable=1 IGC_DumpToCurrentDir=1 ocloc compile -file kernel.cl "
                "-options -cl-std=CL1.2 -device {} && cat *.asm)",
                target);
  const int status =
      run_shell(fmt::format("cd '{}' && {} >log 2>&1", scratch.folder().string(), command));
  return (status != 0 ? "it does not compile: " : "") + read_file(scratch / "log");
}

/// What it says of a fault or of spilt registers; empty if there is neither.
inline std::string complaints_in(const std::string& log) {
  if (log.starts_with("it does not compile")) return log;
  const std::regex spilling(R"(private_segment_fixed_size:? [1-9]\d*|SIMD\d+ .*spilled.*)");
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    const bool may_tell = line.find("private_segment") != std::string::npos ||
                          line.find("spilled") != std::string::npos;
    if (may_tell && std::regex_search(line, spilling)) return line;
  }
  return "";
}

}  // namespace cnn::test
