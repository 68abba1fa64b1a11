#include "ops/conv/nvidia/chain_layout.hpp"

#include <fmt/format.h>

#include "core/arithmetic.hpp"
#include "ops/conv/block.hpp"
#include "ops/conv/nvidia/nvidia_normed_gemm.hpp"

namespace cnn {

std::pair<Member, std::size_t> first_link(std::span<const Member> layers) {
  if (std::optional<Member> folded = with_norm_folded(layers)) return {*std::move(folded), 2};
  return {layers.front(), 1};
}

ChainLayout::ChainLayout(const Task& chain)
    : open_(chain.open), inputs_(static_cast<int>(chain.inputs.size())) {
  const auto add_place = [&](const Tensor& tensor) {
    places_.push_back({tensor, static_cast<int>(places_.size())});
  };
  std::ranges::for_each(chain.inputs, add_place);
  for (Place& input : places_) input.first_channel = std::exchange(input.tensor.first_channel, 0);
  std::ranges::for_each(chain.layers(), add_place, &Task::output);
  find_joins(chain);
  find_slices(chain);
  for (std::size_t member = 0; member < chain.members.size();) {
    if (Place& place = places_[inputs_ + member]; place.is_joined) {
      for (const int source : chain.members[member++].sources)
        place.writers |= places_[source].writers;
      continue;
    }
    auto [layer, length] = first_link(std::span(chain.members).subspan(member));
    member += length;
    add_link(std::move(layer), static_cast<int>(member) - 1);
  }
  share_memory();
}

bool ChainLayout::can_be_part(int part, int of) const {
  const Tensor& tensor = places_[part].tensor;
  return part >= inputs_ && places_[part].whole == part &&
         tensor.element == places_[of].tensor.element &&
         tensor.quantisation == places_[of].tensor.quantisation;
}

/// From the last to the first, so that a list that grows layer by layer lies in its final self.
void ChainLayout::find_joins(const Task& chain) {
  for (int joined = static_cast<int>(places_.size()); joined-- > inputs_;) {
    const auto& [task, choice, sources] = chain.members[joined - inputs_];
    const bool parts_evenly =
        sources.size() == 1 || (sources.front() != sources.back() &&
                                task.input().shape.channels % channels_last.channel_multiple == 0);
    if (!may_need_no_step(task) || !parts_evenly ||
        !std::ranges::all_of(sources, [&](int part) { return can_be_part(part, joined); }))
      continue;
    places_[joined].is_joined = true;
    for (int channel = places_[joined].first_channel; const int source : sources) {
      Place& part = places_[source];
      part.whole = places_[joined].whole;
      part.first_channel = channel;
      part.tensor.whole_channels = places_[part.whole].tensor.pitch();
      channel += part.tensor.shape.channels;
    }
  }
}

/// Whole runs of channels are read where they lie.
void ChainLayout::find_slices(const Task& chain) {
  for (int slice = inputs_; slice + 1 < std::ssize(places_); ++slice) {
    const auto& [task, choice, sources] = chain.members[slice - inputs_];
    const std::optional<int> start = slice_start(task);
    Place& place = places_[slice];
    const Place& source = places_[sources.front()];
    if (!start || place.whole != slice || place.is_joined) continue;
    place.is_joined = true;
    place.whole = source.whole;
    place.first_channel = source.first_channel + *start;
    place.tensor.whole_channels = source.tensor.pitch();
  }
}

void ChainLayout::add_link(Member layer, int member) {
  const LinkSet own = LinkSet{1} << links_.size();
  Entry link{std::move(layer), member};
  for (std::size_t input = 0; const int source : link.layer.sources) {
    link.layer.task.inputs[input++] = places_[source].tensor;
    link.awaited |= places_[source].writers;
    places_[places_[source].whole].users |= own;
  }
  for (std::size_t other = 0; other < links_.size(); ++other) {
    if ((link.awaited >> other & 1) != 0) link.earlier |= links_[other].earlier;
  }
  link.awaited &= ~link.earlier;
  link.earlier |= link.awaited;

  Place& output = places_[output_of(link)];
  output.writers = own;
  places_[output.whole].users |= own;
  link.layer.task.output = output.tensor;
  link.layer.task.output.first_channel = 0;  // Its address says that.
  links_.push_back(std::move(link));
}

/// A place serves again only where that makes no link wait for one more.
void ChainLayout::share_memory() {
  struct Slot {
    LinkSet users = 0;
    std::size_t bytes = 0;
    std::vector<int> wholes;
  };
  std::vector<Slot> slots;
  for (int whole = inputs_; whole + 1 < std::ssize(places_); ++whole) {
    const Place& place = places_[whole];
    if (place.users == 0) continue;
    LinkSet done = ~LinkSet{};
    for (const Entry& link : links_) {
      if (places_[output_of(link)].whole == whole) done &= link.earlier;
    }
    auto slot =
        std::ranges::find_if(slots, [&](const Slot& one) { return (one.users & ~done) == 0; });
    if (slot == slots.end()) slot = slots.emplace(slot);
    slot->users |= place.users;
    slot->bytes = std::max(slot->bytes, round_up(place.tensor.bytes(), ConstantPool::alignment));
    slot->wholes.push_back(whole);
  }
  for (const Slot& slot : slots) {
    for (const int whole : slot.wholes) places_[whole].offset = bytes_;
    bytes_ += slot.bytes;
  }
}

std::string ChainLayout::address_of(int tensor) const {
  const Place& place = places_[tensor];
  const int within = place.first_channel * size_of(place.tensor.element);
  const Sizes sizes = Sizes::of_maps(open_);
  if (place.whole < inputs_)
    return fmt::format("(global const uchar*){} + {}", kernel_input_name(place.whole), within);
  if (place.whole + 1 == std::ssize(places_)) return "OUTPUT_DATA + " + sizes.of(within);
  return "between + " + sizes.of(static_cast<int>(places_[place.whole].offset) + within);
}

}  // namespace cnn
