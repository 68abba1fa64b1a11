#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <fmt/format.h>

#include "support/skip.hpp"

namespace {
constexpr int skipped_status = 77;
bool any_skipped = false;
}  // namespace

void cnn::test::skip(std::string_view reason) {
  fmt::print("skipped: {}\n", reason);
  any_skipped = true;
}

int main(int argc, char** argv) {
  const int status = doctest::Context(argc, argv).run();
  return status == 0 && any_skipped ? skipped_status : status;
}
