#include "engine/run/part_sizes.hpp"

#include <algorithm>
#include <cmath>

#include "core/arithmetic.hpp"

namespace cnn {
namespace {

// Measured on an H100. Only the square root of their ratio counts, so they serve any card.
constexpr double staged_bytes_per_second = 20e9;
constexpr double direct_bytes_per_second = 50e9;
/// A launch's own time, and that of its last work-groups, which leave most of the device idle.
constexpr double seconds_per_launch = 10e-6;
constexpr int launches_worth_a_part = 8;  ///< Its transfers and events.

double seconds_per_image(std::span<const Transfer> transfers) {
  double seconds = 0;
  for (const Transfer& transfer : transfers) {
    if (transfer.buffer() != nullptr) continue;
    seconds += static_cast<double>(transfer.image_bytes) /
               (transfer.copy ? staged_bytes_per_second : direct_bytes_per_second);
  }
  return seconds;
}

}  // namespace

PartSizes::PartSizes(const Call& call, bool overlapping) : batch_(call.batch) {
  const auto odd = static_cast<int>(call.images % call.batch);
  first_images_ = odd > 0 ? odd : call.batch;
  // In n parts, 1/n of the transfers stays exposed, and the launches are paid n times.
  const double going = seconds_per_image(call.inputs);
  const double coming = seconds_per_image(call.outputs);
  const double overhead = seconds_per_launch * (call.work->launches() + launches_worth_a_part);
  const auto part_of = [&](int images) {
    const auto parts =
        static_cast<int>(std::lround(std::sqrt((going + coming) * images / overhead)));
    return overlapping ? divide_up(images, std::clamp(parts, 1, images)) : images;
  };
  first_part_ = part_of(first_images_);
  if (coming > going) batch_ = part_of(batch_);
}

int PartSizes::next() {
  if (first_images_ == 0) return batch_;
  const int images = std::min(first_part_, first_images_);
  first_images_ -= images;
  return images;
}

}  // namespace cnn
