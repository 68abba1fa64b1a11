#include <doctest/doctest.h>

#include "cnn/error.hpp"
#include "parsers.hpp"

namespace cnn::test {
namespace {

TEST_CASE("each fuzzer's seeds are read, but for its past findings, which are refused") {
  for (const auto& entry : parsers()) {
    const Parser& parse = entry.second;
    for (const auto& seed : std::filesystem::directory_iterator(CNN_FUZZ_SEEDS "/" + entry.first)) {
      INFO(seed.path().string());
      if (seed.path().filename().string().starts_with("refused-")) {
        CHECK_THROWS_AS(parse(seed), InputError);
      } else {
        CHECK_NOTHROW(parse(seed));
      }
    }
  }
}

}  // namespace
}  // namespace cnn::test
