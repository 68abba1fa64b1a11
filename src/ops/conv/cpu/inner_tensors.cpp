#include "ops/conv/cpu/inner_tensors.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/arithmetic.hpp"

namespace cnn {

bool is_written_by_makers(std::span<const Member> layers) {
  const Task& join = layers.back().task;
  const ValueId first = layers.front().task.value;
  const auto can_be_part = [&](ValueId value) {
    if (value < first) return false;
    const Task& maker = layers[value - first].task;
    return maker.readers == 1 && maker.output.element == join.output.element &&
           maker.output.quantisation == join.output.quantisation;
  };
  return may_need_no_step(join) && routine_writer_of(layers.back()) == nullptr &&
         std::ranges::all_of(join.layer.inputs, can_be_part) &&
         (join.inputs.size() == 1 ||
          join.input().shape.channels % channels_last.channel_multiple == 0);
}

InnerTensors::InnerTensors(const Task& group, std::span<const LinkStage> stages) {
  for (const Task& layer : group.layers()) places.push_back({layer.output});
  places.back().home = Home::output;
  place_rings(group, stages);
  const std::vector<std::size_t> wholes = find_joins(group);
  share_memory(group, stages, wholes);
}

void InnerTensors::place_rings(const Task& group, std::span<const LinkStage> stages) {
  for (std::size_t first = 0; const LinkStage& stage : stages) {
    std::size_t bytes = 0;
    const auto members = std::span(group.members).subspan(first, stage.members);
    for (std::size_t member = first; const int rows : stage.bands.live_rows(members)) {
      Place& place = places[member++];
      Tensor& ring = place.tensor;
      ring.ring_rows = static_cast<int>(std::bit_ceil<unsigned>(rows));
      place.home = Home::ring;
      place.offset = bytes;
      bytes += round_up(
          std::size_t{1} * ring.ring_rows * ring.shape.width * ring.pitch() * size_of(ring.element),
          page_bytes);
    }
    ring_bytes = std::max(ring_bytes, bytes);
    first += stage.members;
  }
}

/// From the last to the first, so that a list that grows layer by layer lies in its final self.
std::vector<std::size_t> InnerTensors::find_joins(const Task& group) {
  std::vector<std::size_t> wholes(places.size());
  std::iota(wholes.begin(), wholes.end(), 0);
  for (std::size_t index = places.size(); index-- > 0;) {
    if (!is_written_by_makers(std::span(group.members).first(index + 1))) continue;
    Place& joined = places[index];
    joined.is_joined = true;
    for (std::size_t offset = joined.offset; const int source : group.members[index].sources) {
      const std::size_t maker = source - group.inputs.size();
      Place& part = places[maker];
      wholes[maker] = wholes[index];
      part.home = joined.home;
      part.offset = offset;
      part.tensor.whole_channels = joined.tensor.pitch();
      offset += std::size_t{1} * part.tensor.shape.channels * size_of(part.tensor.element);
    }
  }
  return wholes;
}

void InnerTensors::share_memory(const Task& group, std::span<const LinkStage> stages,
                                std::span<const std::size_t> wholes) {
  std::vector<std::size_t> stage_of;
  for (std::size_t stage = 0; stage < stages.size(); ++stage)
    stage_of.resize(stage_of.size() + stages[stage].members, stage);
  std::vector<std::size_t> last_use(places.size());
  for (std::size_t reader = 0; reader < places.size(); ++reader) {
    for (const std::size_t source : group.members[reader].sources) {
      if (source >= group.inputs.size())
        last_use[wholes[source - group.inputs.size()]] = stage_of[reader];
    }
  }

  struct Slot {
    std::size_t last_use = 0;
    std::size_t bytes = 0;
    std::size_t start = 0;
  };
  std::vector<Slot> slots;
  std::map<std::size_t, std::size_t> slot_of_whole;
  for (std::size_t maker = 0; maker < places.size(); ++maker) {
    const std::size_t whole = wholes[maker];
    if (places[maker].home != Home::shared || slot_of_whole.contains(whole)) continue;
    auto slot = std::ranges::find_if(
        slots, [&](const Slot& one) { return one.last_use < stage_of[maker]; });
    if (slot == slots.end()) slot = slots.emplace(slot);
    slot->last_use = last_use[whole];
    slot->bytes =
        std::max(slot->bytes, round_up(places[whole].tensor.bytes(), ConstantPool::alignment));
    slot_of_whole[whole] = slot - slots.begin();
  }
  for (Slot& slot : slots) slot.start = std::exchange(shared_bytes, shared_bytes + slot.bytes);
  for (std::size_t member = 0; member < places.size(); ++member) {
    if (places[member].home == Home::shared)
      places[member].offset += slots[slot_of_whole.at(wholes[member])].start;
  }
}

}  // namespace cnn
