// compare_onednn [BATCH [ROUNDS [TUNING-SECONDS]]] times AlexNet's first layer in fp32 on the CPU,
// on our convolution API and on oneDNN. Each side is at its best settings, with its tensors
// resident and its filter packed. The exit status is 1 if any result differs from oneDNN's first.

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_ENABLE_EXCEPTIONS
#include <fmt/format.h>

#include <CL/opencl.hpp>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <oneapi/dnnl/dnnl.hpp>
#include <random>
#include <thread>

#include "cnn/convolution.hpp"

namespace {

using Floats = std::vector<float>;
using Tag = dnnl::memory::format_tag;
namespace conv = cnn::conv;

struct Layer {
  conv::Problem problem;
  Floats images;  ///< NCHW, as is a result.
  Floats filter;
  Floats bias;
};

struct Contender {
  bool ours = false;
  std::string settings;
  std::function<void()> run;  ///< Returns when the work is done.
  std::function<Floats()> result;
  std::vector<double> seconds;

  [[nodiscard]] double median() const {
    std::vector<double> sorted = seconds;
    std::ranges::sort(sorted);
    return sorted[sorted.size() / 2];
  }
};

Floats noise(std::size_t count, float size) {
  static std::mt19937 generator;
  std::uniform_real_distribution<float> uniform(-size, size);
  Floats values(count);
  std::ranges::generate(values, [&] { return uniform(generator); });
  return values;
}

std::size_t result_count(const Layer& layer) {
  return layer.problem.batch * conv::output_shape(layer.problem).size();
}

Contender ours(const Layer& layer, const cl::CommandQueue& queue, const conv::Method& method) {
  const auto convolver = std::make_shared<conv::Convolver>(
      layer.problem, layer.filter, layer.bias, conv::Options{.queue = queue(), .method = method});
  const auto allocate = [context = queue.getInfo<CL_QUEUE_CONTEXT>()](std::size_t count) {
    return cl::Buffer(context, CL_MEM_READ_WRITE, count * sizeof(float));
  };
  const cl::Buffer planar(queue, layer.images.begin(), layer.images.end(), /*readOnly=*/true);
  const cl::Buffer source = allocate(convolver->source_size());
  const cl::Buffer result = allocate(convolver->result_size());
  convolver->reorder_source(conv::Order::nchw, planar(), source());
  const auto run = [=] {
    convolver->run(source(), result());
    queue.finish();
  };
  const auto read = [=, count = result_count(layer)] {
    const cl::Buffer buffer = allocate(count);
    convolver->reorder_result(result(), conv::Order::nchw, buffer());
    Floats values(count);
    cl::copy(queue, buffer, values.begin(), values.end());
    return values;
  };
  std::string settings = method.algorithm;
  for (const auto& [name, value] : method.settings) settings += fmt::format(" {}={}", name, value);
  return {true, settings, run, read};
}

Contender theirs(Layer& layer, const char* layouts, Tag source_tag, Tag result_tag) {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  static dnnl::stream stream(engine);
  const conv::Problem& problem = layer.problem;
  const auto described = [](int count, const cnn::Shape& shape, Tag tag) {
    return dnnl::memory::desc({count, shape.channels, shape.height, shape.width},
                              dnnl::memory::data_type::f32, tag);
  };
  const cnn::Shape kernel{problem.input.channels, problem.window.size.height,
                          problem.window.size.width};
  const cnn::Shape output = conv::output_shape(problem);
  const dnnl::memory bias({{problem.outputs}, dnnl::memory::data_type::f32, Tag::x}, engine,
                          layer.bias.data());
  const dnnl::convolution_forward::primitive_desc plan(
      engine, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_auto,
      described(problem.batch, problem.input, source_tag),
      described(problem.outputs, kernel, Tag::any), bias.get_desc(),
      described(problem.batch, output, result_tag),
      {problem.window.stride.height, problem.window.stride.width}, {0, 0}, {0, 0});

  const auto copied = [](dnnl::memory from, dnnl::memory to) {
    dnnl::reorder(from, to).execute(stream, from, to);
    stream.wait();
    return to;
  };
  const dnnl::memory result(plan.dst_desc(), engine);
  const std::unordered_map<int, dnnl::memory> arguments{
      {DNNL_ARG_SRC,
       copied({described(problem.batch, problem.input, Tag::nchw), engine, layer.images.data()},
              {plan.src_desc(), engine})},
      {DNNL_ARG_WEIGHTS,
       copied({described(problem.outputs, kernel, Tag::oihw), engine, layer.filter.data()},
              {plan.weights_desc(), engine})},
      {DNNL_ARG_BIAS, bias},
      {DNNL_ARG_DST, result}};
  const auto run = [=, primitive = dnnl::convolution_forward(plan)] {
    primitive.execute(stream, arguments);
    stream.wait();
  };
  const auto read = [=, count = result_count(layer)] {
    Floats values(count);
    copied(result, {described(problem.batch, output, Tag::nchw), engine, values.data()});
    return values;
  };
  return {false, fmt::format("{}, {}", layouts, plan.impl_info_str()), run, read};
}

/// NaN if either side holds one.
float largest_difference(const Floats& left, const Floats& right) {
  float largest = 0;
  for (std::size_t at = 0; at < left.size() && !std::isnan(largest); ++at) {
    largest = std::max(std::abs(left[at] - right[at]), largest);
  }
  return largest;
}

void take_turn(Contender& contender) {
  // The other side's idle threads spin for a while before they sleep.
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  const auto start = std::chrono::steady_clock::now();
  contender.run();
  contender.seconds.push_back(
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

bool compare(int batch, int rounds, double tuning_seconds) {
  const conv::Problem problem{.batch = batch,
                              .input = {3, 227, 227},
                              .outputs = 96,
                              .window = {.size = {11, 11}, .stride = {4, 4}},
                              .source_order = conv::Order::any,
                              .result_order = conv::Order::any};
  conv::output_shape(problem);
  Layer layer{problem, noise(batch * problem.input.size(), 1), noise(96 * 3 * 11 * 11, 0.1),
              noise(96, 1)};
  std::vector contenders{theirs(layer, "any", Tag::any, Tag::any),
                         theirs(layer, "nhwc", Tag::nhwc, Tag::nhwc),
                         theirs(layer, "nchw to any", Tag::nchw, Tag::any)};
  const cl::CommandQueue queue{cl::Context(CL_DEVICE_TYPE_CPU)};
  // Only the usual algorithm is tuned: those for other kinds of device would take minutes.
  const conv::Method usual{
      conv::Convolver(problem, layer.filter, {}, {.queue = queue()}).algorithm()};
  const conv::Options options{.queue = queue(), .method = usual};
  contenders.push_back(
      ours(layer, queue, conv::search(problem, options, tuning_seconds).front().method));

  for (const Contender& contender : contenders) contender.run();
  for (int round = 0; round < rounds; ++round) std::ranges::for_each(contenders, take_turn);

  const double flops = 2.0 * 3 * 11 * 11 * static_cast<double>(result_count(layer));
  const Floats expected = contenders.front().result();
  bool agreed = true;
  fmt::print("| Engine | Settings | ms | GFLOP/s | Largest difference |\n|---|---|---|---|---|\n");
  for (const Contender& contender : contenders) {
    const float difference = largest_difference(contender.result(), expected);
    agreed &= difference <= 1e-3;
    fmt::print("| {} | {} | {:.1f} | {:.0f} | {:.2g} |\n", contender.ours ? "cnn_cifar" : "oneDNN",
               contender.settings, 1e3 * contender.median(), 1e-9 * flops / contender.median(),
               difference);
  }
  const Contender& best =
      *std::ranges::min_element(contenders.begin(), contenders.end() - 1, {}, &Contender::median);
  const dnnl::version_t& version = *dnnl::version();
  fmt::print("\n{:.2f} times the speed of oneDNN {}.{} at its best\n",
             best.median() / contenders.back().median(), version.major, version.minor);
  return agreed;
}

}  // namespace

int main(int argc, char** argv) try {
  const int batch = argc > 1 ? std::stoi(argv[1]) : 256;
  const int rounds = argc > 2 ? std::max(std::stoi(argv[2]), 1) : 9;
  const double tuning_seconds = argc > 3 ? std::stod(argv[3]) : 30;
  return compare(batch, rounds, tuning_seconds) ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\nusage: compare_onednn [BATCH [ROUNDS [TUNING-SECONDS]]]\n",
             error.what());
  return 2;
}
