#include <fmt/format.h>

#include "core/parallel.hpp"
#include "graph/fuse.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/base/elementwise.hpp"
#include "ops/conv/block.hpp"
#include "ops/conv/nvidia/mma_block.hpp"

namespace cnn {
namespace {

/// Several constants in one buffer.
class ConstantPool {
 public:
  /// Returns its offset in bytes.
  std::size_t add(Constant constant) {
    const std::size_t offset = bytes_;
    bytes_ += round_up(constant.bytes, 256);
    members_.emplace_back(offset, std::move(constant));
    return offset;
  }

  [[nodiscard]] Constant joined() const {
    return {bytes_, [members = members_](std::span<std::byte> data) {
              parallel_for(members.size(), [&](std::size_t index) {
                const auto& [offset, member] = members[index];
                member.fill(data.subspan(offset, member.bytes));
              });
            }};
  }

 private:
  std::size_t bytes_ = 0;
  std::vector<std::pair<std::size_t, Constant>> members_;
};

/// Places the members' outputs in slots of one size, of which a slot serves again once its tensor
/// has been read. Returns each member's slot.
std::vector<int> slots_of(const Task& group) {
  const auto inputs = static_cast<int>(group.inputs.size());
  std::vector<int> slots;
  std::vector<int> unread;  // For each slot.
  for (const Member& member : group.members) {
    const auto slot = std::ranges::find(unread, 0) - unread.begin();
    if (slot == std::ssize(unread)) unread.push_back(0);
    unread[slot] = member.task.readers;
    slots.push_back(static_cast<int>(slot));
    for (const int source : member.sources) {
      if (source >= inputs) --unread[slots[source - inputs]];
    }
  }
  return slots;
}

class NvidiaChain final : public GroupAlgorithm {
  /// Longer ones take too long to build.
  static constexpr std::size_t longest_chain = 24;

  std::string_view name() const override { return "nvidia_chain"; }
  bool keeps_choices() const override { return true; }

  /// A layer of up to two blocks for each multiprocessor takes less time than its launch.
  static bool is_short(const Member& member) {
    const auto& [task, choice, sources] = member;
    return choice.algorithm == &nvidia_mma() &&
           WarpTiling::from(choice.settings)
                   .blocks(task.batch() * position_count(task), task.output.stored_channels()) <=
               2UL * task.device.info.compute_units;
  }

  std::size_t claim(std::span<const Member> layers) const override {
    const auto considered = layers.first(std::min(layers.size(), longest_chain));
    return std::ranges::find_if_not(considered, is_short) - considered.begin();
  }

  std::vector<Layout> reads(const Task& task, int input) const override {
    for (const Member& member : task.members) {
      const auto own = std::ranges::find(member.sources, input) - member.sources.begin();
      if (own < std::ssize(member.sources))
        return nvidia_mma().reads(member.task, static_cast<int>(own));
    }
    return {};
  }

  std::vector<Layout> writes(const Task& task) const override {
    return nvidia_mma().writes(task.members.back().task);
  }

  /// The driver takes time over each buffer of a launch, so the links share two: one for their
  /// constants, and one for the tensors between them.
  Recipe prepare(const Task& task, const Settings& /*settings*/) const override {
    const std::vector<Task> layers = task.layers();
    std::size_t slot_bytes = 0;
    for (const Task& layer : layers)
      slot_bytes = std::max(slot_bytes, round_up(layer.output.bytes(), 256));
    const std::vector<int> slots = slots_of(task);
    std::vector<std::string> tensors;
    while (tensors.size() < task.inputs.size())
      tensors.push_back(kernel_input_name(tensors.size()));
    for (const int slot : slots) tensors.push_back(fmt::format("between + {}", slot * slot_bytes));
    tensors.back() = "OUTPUT_DATA";

    std::vector<Source::Part> parts;
    ConstantPool pool;
    std::string each_link;
    for (std::size_t link = 0; link < layers.size(); ++link) {
      MmaBlocks blocks(layers[link], task.members[link].choice.settings);
      std::vector<std::string> inputs(most_fused_inputs, "0");
      std::ranges::transform(task.members[link].sources, inputs.begin(),
                             [&](int at) { return tensors[at]; });
      const std::size_t parameters = pool.add(channel_parameters(layers[link]));
      each_link +=
          fmt::format("apply({}, {}, {}, {}, {}) ", link, fmt::join(inputs, ", "),
                      tensors[task.inputs.size() + link], parameters, pool.add(blocks.weights));
      parts.emplace_back(blocks.source.define("LINK", link), "conv/nvidia/mma_block.h");
    }
    Source whole(task.device);
    parts.emplace_back(define_operands(whole, task).define_code("FOR_LINKS(apply)", each_link),
                       "conv/nvidia/nvidia_chain.cl");

    Recipe recipe{Source::joined(parts), Instructions::mma_sync};
    std::vector<Argument> arguments = layer_arguments(task);
    arguments.insert(arguments.end(),
                     {recipe.add(pool.joined()), recipe.add(filled_with(256, 0)),
                      recipe.add_scratch((std::ranges::max(slots) + 1) * slot_bytes)});
    recipe.launches = {{"convolve", 32 * WarpTiling::warps,
                        [units = task.device.info.compute_units](std::size_t) { return units; },
                        arguments}};
    return recipe;
  }
};

}  // namespace

const Algorithm& nvidia_chain() {
  static const NvidiaChain algorithm;
  return algorithm;
}

}  // namespace cnn
