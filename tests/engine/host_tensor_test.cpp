#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "core/copy_values.hpp"
#include "core/narrow_float.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

TEST_CASE("any run of a view with any strides is gathered and scattered in C order") {
  std::mt19937 generator;
  std::vector<std::int32_t> memory(4096);
  for (int trial = 0; trial < 300; ++trial) {
    // Axes in any order of memory, with gaps, and some of them backwards.
    std::vector<int> shape(1 + generator() % 4);
    std::vector<std::size_t> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, generator);
    HostTensor::Strides strides(shape.size());
    std::ptrdiff_t origin = 0;
    for (std::ptrdiff_t step = 1; const std::size_t axis : order) {
      shape[axis] = 1 + static_cast<int>(generator() % 4);
      step *= 1 + static_cast<int>(generator() % 2);
      const bool backwards = generator() % 4 == 0;
      strides[axis] = (backwards ? -4 : 4) * step;
      origin += backwards ? step * (shape[axis] - 1) : 0;
      step *= shape[axis];
    }
    const HostTensor view = HostTensor::view(shape, ValueType::int32, &memory[origin], strides);
    const auto place_of = [&](std::size_t index) {
      std::ptrdiff_t place = origin;
      for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
        place += static_cast<std::ptrdiff_t>(index % shape[axis]) * strides[axis] / 4;
      return place;
    };
    const std::size_t first = generator() % view.size();
    std::vector<double> run(1 + generator() % (view.size() - first));

    std::iota(memory.begin(), memory.end(), 0);
    std::vector<std::int32_t> expected = memory;
    gather(view, first, ValueType::float64, std::as_writable_bytes(std::span(run)));
    for (std::size_t index = 0; index < run.size(); ++index) {
      REQUIRE(run[index] == static_cast<double>(place_of(first + index)));
      run[index] = expected[place_of(first + index)] = -1 - static_cast<int>(index);
    }
    scatter(ValueType::float64, std::as_bytes(std::span(run)), view, first);
    REQUIRE(memory == expected);
  }
}

TEST_CASE("floats are narrowed to nearest, and what is not finite stays so") {
  std::mt19937 generator;
  std::vector<float> values(1001);
  for (float& value : values)
    value = std::ldexp(std::uniform_real_distribution(-1.F, 1.F)(generator), 15 - generator() % 45);
  for (const float odd : {0.F, 65519.F, INFINITY, NAN}) {
    values[500] = odd;
    const HostTensor floats{{1001}, values};
    const HostTensor halves = floats.as(ValueType::float16).as(ValueType::float32);
    const HostTensor brains = floats.as(ValueType::bfloat16).as(ValueType::float32);
    for (std::size_t index = 0; index < values.size(); ++index) {
      const float half = halves.values<float>()[index];
      const float brain = brains.values<float>()[index];
      if (std::isnan(values[index])) {
        REQUIRE((std::isnan(half) && std::isnan(brain)));
      } else {
        REQUIRE(half == from_fp16(to_fp16(values[index])));
        REQUIRE(brain == from_bf16(to_bf16(values[index])));
      }
    }
  }
  values[500] = -65520;
  CHECK_REFUSED((void)HostTensor({1001}, values).as(ValueType::float16), "value 500 is -65520");
}

TEST_CASE("whole numbers keep their type, and a value that does not fit is named") {
  const HostTensor large{{2}, std::vector<std::int64_t>{1, (1LL << 60) + 1}};
  CHECK(large.as(ValueType::int64).values<std::int64_t>()[1] == (1LL << 60) + 1);
  CHECK_REFUSED((void)large.as(ValueType::int32), "value 1 is");
  CHECK_REFUSED((void)large.values<float>(), "holds int64, not float32");
  for (const float misfit : {-1.F, 0.5F, 256.F, NAN})
    CHECK_REFUSED((void)HostTensor({2}, {255, misfit}).as(ValueType::uint8), "value 1 is");
}

TEST_CASE("a tensor never reaches past the values that it was given") {
  const std::vector<float> values(6);
  HostTensor tensor = HostTensor::view({2, 3}, std::span(values));
  CHECK_REFUSED((void)tensor.writable_values<float>(), "read-only");
  CHECK_REFUSED((void)tensor.rows(1, 2), "has no 2 rows from 1 on");
  CHECK(tensor.rows(1, 1).values<float>().data() == &values[3]);
  HostTensor turned = tensor.transposed({1, 0});
  turned.shape = {2, 3};
  CHECK_REFUSED((void)turned.as(ValueType::float32), "strides are not for");
  tensor.shape = {2, 4};
  CHECK_REFUSED((void)tensor.values<float>(), "it is [2, 4], but has 6 values");
}

}  // namespace
}  // namespace cnn::test
