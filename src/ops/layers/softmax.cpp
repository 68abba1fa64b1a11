#include "ops/layers/softmax.hpp"

#include "ops/base/source.hpp"

namespace cnn {

Recipe softmax(const Capabilities& device, const Tensor& logits) {
  using namespace argument;
  return {.source = Source(device).define("INPUT", logits).text_of("layers/softmax.cl"),
          .launches = {launch_over(device, "classify", std::identity{},
                                   {Input{}, Output{}, OverflowFlag{}, ImageCount{}})}};
}

}  // namespace cnn
