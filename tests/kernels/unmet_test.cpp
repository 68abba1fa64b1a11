#include <doctest/doctest.h>

#include <cstdlib>

#include "kernels/harness.hpp"
#include "support/skip.hpp"

namespace cnn::test {
namespace {

/// tests/tensor_cores and tests/units name the algorithms that they run.
bool belongs_to_this_suite(std::string_view name) {
  if (name.starts_with("nvidia_") || name.find("packed") != std::string_view::npos ||
      name == "gpu_matrix")
    return false;
  return test_context().capabilities().is_cpu() || !name.starts_with("cpu_");
}

// The other cases try whichever algorithms take them, so one that declined them all would go
// untested. Cases run in the order of their files' names, which puts this one last.
TEST_CASE("no algorithm declined all of the plain and awkward cases") {
  if (met_algorithms().empty() || std::getenv("CNN_CIFAR_TEST_ALGORITHM") != nullptr)
    return skip("it needs the whole suite to have run");
  for (const Algorithm* algorithm : all_algorithms()) {
    const std::string_view name = algorithm->name();
    if (belongs_to_this_suite(name)) CHECK_MESSAGE(met_algorithms().contains(name), name);
  }
}

}  // namespace
}  // namespace cnn::test
