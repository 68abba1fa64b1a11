#include "ops/layers/softmax.hpp"

#include <algorithm>
#include <bit>

#include "ops/base/source.hpp"

namespace cnn {
namespace {

/// How many work-items share an image. For a few classes, barriers would cost more than they save.
int sharers_of_image(const Capabilities& device, std::size_t classes) {
  constexpr std::size_t most_for_one = 16;
  constexpr std::size_t classes_each = 2;
  if (classes <= most_for_one) return 1;
  return static_cast<int>(
      std::min<std::size_t>(std::bit_floor(classes / classes_each), usual_group_size(device)));
}

}  // namespace

Recipe softmax(const Capabilities& device, const Tensor& logits, Head head) {
  using namespace argument;
  const int sharers = sharers_of_image(device, logits.shape.size());
  const auto work_items = [sharers](std::size_t images) { return images * sharers; };
  return {
      .source = Source(device)
                    .define("INPUT", logits)
                    .define("SHARERS", sharers)
                    .define("SIGMOID", head == Head::sigmoid)
                    .text_of("layers/softmax.cl"),
      .launches = {launch_over(device, "classify", work_items, {Input{}, Output{}, ImageCount{}})}};
}

}  // namespace cnn
