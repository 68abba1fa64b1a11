#include "ops/base/stops.hpp"

#include <array>

#include "core/fail.hpp"

namespace cnn {

bool may_stop(const Task& task) {
  return task.operation<Integral>() != nullptr || task.operation<Gather>() != nullptr ||
         task.operation<Scatter>() != nullptr || task.operation<Scan>() != nullptr ||
         task.operation<RegionPooling>() != nullptr;
}

void fail_for_stop(const Graph& fused, int flag, std::size_t first_image, std::size_t images) {
  // The causes that may follow from others have the larger numbers, and the least number wins.
  constexpr std::array causes{"passed 65,504, the largest fp16 value",
                              "is not a number within int32, in which integers are computed",
                              "is an integer past 2^24, and that operator computes in float32",
                              "divides an integer by zero",
                              "needs an index that is out of range",
                              "needs two lengths to be equal, and they differ"};
  const int cause = flag >> 16;
  const ValueId value = flag & 0xffff;
  fail("{} {}, for one of images {} to {}{}",
       fused.is_input(value) ? "the input" : "the output of " + fused.layer_of(value).name,
       causes.at(cause), first_image, first_image + images - 1, cause == 0 ? ". Use fp32" : "");
}

}  // namespace cnn
