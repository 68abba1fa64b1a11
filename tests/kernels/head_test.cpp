#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "engine/check/transfer.hpp"
#include "engine/run/loaded_step.hpp"
#include "kernels/harness.hpp"
#include "ops/layers/softmax.hpp"

namespace cnn::test {
namespace {

std::vector<float> run_head(const Maps& logits, DeviceKind kind) {
  Context& context = test_context();
  Capabilities device = context.capabilities();
  device.info.kind = kind;
  const Tensor tensor{logits.shape, logits.images};
  const auto zeroed = [&](std::size_t size) {
    cl::Buffer buffer = context.allocate(size);
    context.queue().enqueueWriteBuffer(buffer, CL_TRUE, 0, size, std::vector<char>(size).data());
    return buffer;
  };
  const cl::Buffer input = zeroed(tensor.bytes());
  upload(context, input, tensor, logits);
  const std::size_t bytes = head_records(tensor).bytes();
  const cl::Buffer results = zeroed(bytes);

  LoadedStep head(context, softmax(device, tensor));
  head.bind({{input}, results});
  head.enqueue(logits.images);
  std::vector<float> words(bytes / sizeof(float));
  context.queue().enqueueReadBuffer(results, CL_TRUE, 0, bytes, words.data());
  return words;
}

/// Few distinct logits, so that the largest ties. The first three images have one that is not
/// finite.
void check_head(Shape shape, DeviceKind kind) {
  INFO(to_string(shape));
  const std::array<double, 3> not_finite{NAN, INFINITY, -INFINITY};
  const std::size_t classes = shape.size();
  Maps logits{7, shape};
  std::seed_seq seed{shape.channels};
  std::mt19937 generator(seed);
  for (double& logit : logits.values) logit = 0.25 * static_cast<double>(generator() % 24) - 100;
  for (std::size_t image = 0; image < not_finite.size(); ++image)
    logits.values[image * classes + generator() % classes] = not_finite.at(image);

  const std::vector<float> words = run_head(logits, kind);
  for (std::size_t image = 0; std::cmp_less(image, logits.images); ++image) {
    const auto record = std::span(words).subspan(image * (2 + classes), 2 + classes);
    if (image < not_finite.size()) {
      CHECK(static_cast<int>(record[0]) == -1);
      continue;
    }
    const auto wanted = std::span(logits.values).subspan(image * classes, classes);
    const auto best = std::ranges::max_element(wanted);
    double total = 0;
    for (const double logit : wanted) total += std::exp(logit - *best);
    CHECK(static_cast<int>(record[0]) == best - wanted.begin());
    CHECK(std::abs(record[1] * total - 1) < 1e-5);
    CHECK(std::ranges::equal(record.subspan(2), wanted));
  }
}

TEST_CASE("the head finds the lowest best class, however many work-items share an image") {
  check_head({10, 1, 1}, DeviceKind::gpu);
  check_head({7, 2, 3}, DeviceKind::gpu);
  check_head({1000, 1, 1}, DeviceKind::gpu);
  check_head({1000, 1, 1}, DeviceKind::cpu);
}

}  // namespace
}  // namespace cnn::test
