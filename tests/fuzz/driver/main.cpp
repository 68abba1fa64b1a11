// libFuzzer's way into the parser that CNN_FUZZ_PARSER names. tools/fuzz builds and runs it.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

#include "cnn/error.hpp"
#include "fuzz/parsers.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  static const auto& parse = cnn::test::parsers().at(std::getenv("CNN_FUZZ_PARSER"));
  static const int file = ::memfd_create("input", 0);
  const auto length = static_cast<off_t>(size);
  if (::ftruncate(file, length) != 0 || ::pwrite(file, bytes, size, 0) != length) std::abort();
  try {
    parse("/proc/self/fd/" + std::to_string(file));
  } catch (const cnn::InputError&) {
    // A refusal is a right answer.
  }
  return 0;
}
