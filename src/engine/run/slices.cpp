#include "engine/run/slices.hpp"

#include <algorithm>
#include <numeric>

#include "core/arithmetic.hpp"

namespace cnn {
namespace {

constexpr std::size_t least_slice_bytes = 4 << 20;
constexpr std::size_t most_slices = 8;
/// No driver asks more of a sub-buffer's start.
constexpr std::size_t slice_alignment = 4096;

}  // namespace

std::vector<Batch> slices_of(int images, const std::vector<std::size_t>& image_bytes) {
  const auto wanted = static_cast<int>(
      std::clamp<std::size_t>(images * image_bytes.front() / least_slice_bytes, 1, most_slices));
  std::size_t aligned = slice_alignment;
  for (const std::size_t bytes : image_bytes) aligned = std::gcd(aligned, bytes);
  const int each = round_up(divide_up(images, wanted), static_cast<int>(slice_alignment / aligned));
  std::vector<Batch> slices;
  for (int first = 0; each < images && first < images; first += each)
    slices.push_back({static_cast<std::size_t>(first), std::min(each, images - first)});
  return slices;
}

cl::Buffer slice_of(cl::Buffer whole, Batch batch, std::size_t image_bytes) {
  const cl_buffer_region region{batch.first * image_bytes, batch.images * image_bytes};
  return whole.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region);
}

}  // namespace cnn
