#include "ops/softmax.hpp"

#include "ops/source.hpp"

namespace cnn {

Recipe softmax(const Capabilities& device, const Tensor& logits) {
  using namespace argument;
  return {.source = Source(device).define("INPUT", logits).text_of("softmax.cl"),
          .launches = {launch_over(device, "classify", std::identity{},
                                   {Input{}, Output{}, OverflowFlag{}, ImageCount{}})}};
}

}  // namespace cnn
