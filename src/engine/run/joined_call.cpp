#include "engine/run/joined_call.hpp"

#include <algorithm>
#include <cstring>

namespace cnn {
namespace {

Transfer joined_transfer(std::span<const Call* const> calls, bool is_input, std::size_t port) {
  std::vector<const Transfer*> parts;
  std::vector<std::size_t> starts{0};
  for (const Call* call : calls) {
    parts.push_back(&(is_input ? call->inputs : call->outputs)[port]);
    starts.push_back(starts.back() + call->images * parts.back()->image_bytes);
  }
  const auto copy = [=](std::size_t offset, std::span<std::byte> staged) {
    for (auto part = std::ranges::upper_bound(starts, offset) - starts.begin() - 1; !staged.empty();
         ++part) {
      const std::span piece = staged.first(std::min(staged.size(), starts[part + 1] - offset));
      const std::size_t within = offset - starts[part];
      if (parts[part]->copy) {
        parts[part]->copy(within, piece);
      } else if (is_input) {
        std::memcpy(piece.data(), parts[part]->memory + within, piece.size());
      } else {
        std::memcpy(parts[part]->memory + within, piece.data(), piece.size());
      }
      offset += piece.size();
      staged = staged.subspan(piece.size());
    }
  };
  return {.image_bytes = parts.front()->image_bytes, .copy = copy};
}

}  // namespace

Call joined(std::span<const Call* const> calls) {
  const Call& first = *calls.front();
  Call whole{.images = 0, .batch = first.batch};
  for (const Call* call : calls) whole.images += call->images;
  while (whole.inputs.size() < first.inputs.size())
    whole.inputs.push_back(joined_transfer(calls, true, whole.inputs.size()));
  while (whole.outputs.size() < first.outputs.size())
    whole.outputs.push_back(joined_transfer(calls, false, whole.outputs.size()));
  return whole;
}

}  // namespace cnn
