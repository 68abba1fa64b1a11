#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>

#include "convolution/oracle.hpp"
#include "core/narrow_float.hpp"
#include "device/discovery.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

using namespace conv;

Options test_device() {
  const char* selector = std::getenv("CNN_CIFAR_TEST_DEVICE");
  return {selector != nullptr ? selector : ""};
}

template <class Stored>
std::vector<Stored> stored_as(const std::vector<double>& values) {
  std::vector<Stored> stored(values.begin(), values.end());
  if constexpr (std::is_same_v<Stored, std::uint16_t>)
    std::ranges::transform(values, stored.begin(), to_fp16);
  return stored;
}

/// A tensor whose order is `any` goes in and out as NHWC, through the reorders.
template <class Stored, class Sum>
void check_as(const Sample& sample, const Options& options) {
  const Problem& problem = sample.problem;
  const auto plain = [](Order order) { return order == Order::any ? Order::nhwc : order; };
  Convolver convolver(problem, stored_as<Stored>(laid_out(sample.filter, problem.filter_order)),
                      stored_as<Sum>(sample.bias), options);
  auto source = stored_as<Stored>(laid_out(sample.source, plain(problem.source_order)));
  if (problem.source_order == Order::any) {
    const auto given = std::exchange(source, std::vector<Stored>(convolver.source_size()));
    convolver.reorder_source(Order::nhwc, given, source);
  }
  std::vector<Stored> result(convolver.result_size());
  convolver.run(source, result);
  const std::vector<double> expected = laid_out(sample.expected(), plain(problem.result_order));
  if (problem.result_order == Order::any) {
    const auto made = std::exchange(result, std::vector<Stored>(expected.size()));
    convolver.reorder_result(made, Order::nhwc, result);
  }

  REQUIRE(result.size() == expected.size());
  std::size_t wrong = 0;
  for (std::size_t at = 0; at < result.size(); ++at) {
    const double value = sizeof(Stored) == 2 ? from_fp16(result[at]) : result[at];
    // The sums are whole numbers, which only Winograd's transforms round.
    wrong += std::abs(value - expected[at]) <= 0.01 ? 0 : 1;
  }
  CHECK(wrong == 0);
}

void check_problem(const Problem& problem, const Options& options = test_device()) {
  std::mt19937 generator;
  const Sample sample(problem, generator);
  if (problem.type == Type::fp32) check_as<float, float>(sample, options);
  if (problem.type == Type::fp16) check_as<std::uint16_t, float>(sample, options);
  if (problem.type == Type::uint8) check_as<std::uint8_t, std::int32_t>(sample, options);
}

Problem random_problem(int seed) {
  std::mt19937 generator(seed);
  const auto pick = [&](int least, int most) {
    return least + static_cast<int>(generator() % (most - least + 1));
  };
  const auto level = [&] { return static_cast<std::uint8_t>(pick(0, 255)); };
  Problem problem{
      .batch = pick(1, 3),
      .window = {{pick(1, 4), pick(1, 4)}, {pick(1, 3), pick(1, 3)}, {pick(1, 2), pick(1, 2)}},
      .padding_rule = static_cast<PaddingRule>(pick(0, 2)),
      .groups = pick(0, 1) == 0 ? 1 : pick(2, 7),
      .type = static_cast<Type>(seed % 3),
      .source_order = static_cast<Order>(pick(0, 2)),
      .result_order = static_cast<Order>(pick(0, 2)),
      .filter_order = static_cast<FilterOrder>(seed / 3 % 3)};
  const int most_channels = problem.groups == 1 ? 20 : 3;
  problem.input = {problem.groups * pick(1, most_channels), pick(7, 11), pick(7, 11)};
  problem.outputs = problem.groups * pick(1, most_channels);
  if (problem.padding_rule == PaddingRule::given) {
    problem.window.padding = {pick(0, 4), pick(0, 4), pick(0, 4), pick(0, 4)};
  }
  if (pick(0, 1) == 0) std::tie(problem.low, problem.high) = std::pair(pick(-9, 9), pick(20, 200));
  if (problem.type == Type::uint8) {
    problem.fixed_point = {level(), level(), level(), pick(1 << 30, INT32_MAX), 41};
  } else if (seed % 2 == 1) {
    problem.direction = Direction::input_gradient;
  }
  return problem;
}

TEST_CASE("random convolutions match their definition") {
  const char* asked = std::getenv("CNN_CIFAR_CONVOLUTION_CASES");
  const int cases = asked != nullptr ? std::stoi(asked) : 9;
  for (int seed = 0; seed < cases; ++seed) {
    CAPTURE(seed);
    check_problem(random_problem(seed));
  }
}

TEST_CASE("uint8 is exact with every algorithm, whatever the filter's zero point") {
  for (const std::uint8_t filter_zero : {0, 128, 201}) {
    const Problem problem{.batch = 3,
                          .input = {filter_zero == 0 ? 19 : 64, 5, 6},
                          .outputs = 20,
                          .window = {.size = {3, 3}},
                          .padding_rule = PaddingRule::same,
                          .type = Type::uint8,
                          .fixed_point = {filter_zero, filter_zero, 120, 1'234'567'891, 43},
                          .source_order = Order::nhwc,
                          .result_order = Order::nhwc};
    const std::vector<Timing> timings = search(problem, test_device());
    CHECK(timings.size() >= 2);
    for (const Timing& timing : timings) {
      INFO(timing.method.algorithm, " ", +filter_zero);
      check_problem(problem, {.device = test_device().device, .method = timing.method});
    }
    const std::vector<std::uint8_t> filter(std::size_t{20} * 9 * problem.input.channels);
    CHECK(Convolver(problem, filter, {}, test_device()).algorithm() != "fixed_point_convolution");
  }
}

TEST_CASE("a kernel over the whole input is one product, in either order") {
  for (const Order order : {Order::nchw, Order::nhwc}) {
    const Problem problem{.batch = 5,
                          .input = {4, 2, 6},
                          .outputs = 16,
                          .window = {.size = {2, 6}},
                          .source_order = order};
    check_problem(problem);
  }
}

TEST_CASE("output shapes follow the padding rule") {
  Problem problem{.input = {3, 227, 10}, .outputs = 96, .window = {{11, 3}, {4, 3}, {1, 2}}};
  CHECK(output_shape(problem) == Shape{96, 55, 2});
  problem.padding_rule = PaddingRule::same;
  CHECK(output_shape(problem) == Shape{96, 57, 4});
  problem.window.padding.top = 1;
  CHECK_REFUSED(output_shape(problem), "padding rule");
}

const Problem small_problem{.batch = 2,
                            .input = {16, 3, 3},
                            .outputs = 16,
                            .window = {.size = {2, 2}},
                            .source_order = Order::nhwc,
                            .result_order = Order::nhwc};

TEST_CASE("the search ranks algorithms that all give the result") {
  const std::vector<Timing> timings = search(small_problem, test_device());
  REQUIRE(timings.size() >= 2);
  CHECK(std::ranges::is_sorted(timings, {}, &Timing::seconds));
  for (const Timing& timing : timings) {
    Options options = test_device();
    options.method = timing.method;
    check_problem(small_problem, options);
    CHECK(workspace_bytes(small_problem, options) == timing.workspace_bytes);
  }
}

TEST_CASE("settings that the search has tuned give the result") {
  Options options = test_device();
  options.method.algorithm = "general_convolution";
  const std::vector<Timing> timings = search(small_problem, options, 0.01);
  REQUIRE(timings.size() == 1);
  options.method = timings.front().method;
  CHECK(options.method.settings.contains("rows"));
  check_problem(small_problem, options);
}

TEST_CASE("the workspace holds the copy that a planar source needs") {
  Problem planar = small_problem;
  planar.source_order = Order::nchw;
  CHECK(workspace_bytes(planar, test_device()) - workspace_bytes(small_problem, test_device()) ==
        sizeof(float) * 2 * 16 * 3 * 3);
}

TEST_CASE("it runs on the caller's own queue and buffers") {
  std::mt19937 generator;
  const Sample sample(small_problem, generator);
  const cl::Device device = select_device(test_device().device).handle;
  const cl::Context context(device);
  const cl::CommandQueue queue(context, device);
  Convolver convolver(small_problem, stored_as<float>(sample.filter.values),
                      stored_as<float>(sample.bias), {.queue = queue()});

  auto values = stored_as<float>(laid_out(sample.source, Order::nhwc));
  const cl::Buffer source(queue, values.begin(), values.end(), /*readOnly=*/true);
  values.resize(convolver.result_size());
  const cl::Buffer result(context, CL_MEM_READ_WRITE, values.size() * sizeof(float));
  convolver.run(source(), result());
  cl::copy(queue, result, values.begin(), values.end());
  CHECK(values == stored_as<float>(laid_out(sample.expected(), Order::nhwc)));

  CHECK_REFUSED(convolver.run(result(), source()), "at least 1152 bytes, found 512");
  CHECK_REFUSED(convolver.run(source(), source()), "different buffers");
  const cl::Buffer foreign(cl::Context(device), CL_MEM_READ_WRITE, 4096);
  CHECK_REFUSED(convolver.run(source(), foreign()), "context");
}

TEST_CASE("data that does not suit the problem is refused") {
  std::vector<float> filter(1024);
  std::vector<float> three(3);
  CHECK_REFUSED(Convolver(small_problem, three), "expected 1024 filter values, found 3");
  CHECK_REFUSED(Convolver(small_problem, std::vector<std::uint8_t>(1024)), "type");
  CHECK_REFUSED(Convolver(small_problem, filter, three), "expected 16 biases, found 3");
  CHECK_REFUSED(Convolver(small_problem, filter, {}, {.method = {"pad"}}), "These can: ");
  CHECK_REFUSED(workspace_bytes(small_problem, {.method = {"general_convolution", {{"rows", 9}}}}),
                "with rows=9");
  Convolver convolver(small_problem, filter, {}, test_device());
  CHECK_REFUSED(convolver.run(filter, three), "expected a span of 288 values, found 1024");
  CHECK_REFUSED(convolver.reorder_source(Order::nchw, filter, three), "`any`");
  filter[7] = NAN;
  CHECK_REFUSED(Convolver(small_problem, filter), "filter value 7 is nan");
  CHECK_REFUSED(workspace_bytes({.batch = 60000, .input = {16, 2000, 2000}}), "A batch of ");
  CHECK_REFUSED(output_shape({.input = {40000, 1, 1}, .type = Type::uint8}), "uint8 allows 33025");
}

TEST_CASE("a result past fp16's range is an error") {
  Problem problem = small_problem;
  problem.type = Type::fp16;
  Convolver convolver(problem, std::vector(1024, to_fp16(100)), {}, test_device());
  std::vector<std::uint16_t> result(convolver.result_size());
  CHECK_REFUSED(convolver.run(std::vector(convolver.source_size(), to_fp16(100)), result), "65504");
}

}  // namespace
}  // namespace cnn::test
