#include "reference/multiply_add.hpp"

#include <doctest/doctest.h>

namespace cnn::test {
namespace {

TEST_CASE("the reference's multiply-add rounds once") {
  using reference::multiply_add;
  CHECK(multiply_add(0x1.000002p0F, 0x1.000002p0F, -0x1.000004p0F) == 0x1p-46F);
  // The product lies halfway between two floats, and even a double loses what breaks the tie.
  CHECK(multiply_add(0x1.001p0F, 0x1.001p0F, 0x1p-80F) == 0x1.002002p0F);
  CHECK(multiply_add(0x1.001p0F, 0x1.001p0F, -0x1p-80F) == 0x1.002p0F);
  CHECK(multiply_add(0x1.001p0F, 0x1.001p0F, 0) == 0x1.002p0F);
  CHECK(multiply_add(-0x1.001p0F, 0x1.001p0F, -0x1p-80F) == -0x1.002002p0F);
  CHECK(std::isinf(multiply_add(2, 3, std::numeric_limits<float>::infinity())));
}

}  // namespace
}  // namespace cnn::test
