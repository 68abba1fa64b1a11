#include <fmt/ranges.h>

#include "graph/fuse.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/base/elementwise.hpp"
#include "ops/conv/block.hpp"
#include "ops/conv/chain.hpp"
#include "ops/conv/nvidia/mma_block.hpp"

namespace cnn {
namespace {

class NvidiaChain final : public Chain {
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

  Recipe prepare(const Task& task, const Settings& /*settings*/) const override {
    const std::vector<Task> layers = task.layers();
    const InnerTensors between(task);
    std::vector<std::string> tensors;
    while (tensors.size() < task.inputs.size())
      tensors.push_back(kernel_input_name(tensors.size()));
    for (const std::size_t offset : between.offsets)
      tensors.push_back(fmt::format("between + {}", offset));
    tensors.emplace_back("OUTPUT_DATA");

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
    arguments.insert(arguments.end(), {recipe.add(pool.joined()), recipe.add(filled_with(256, 0)),
                                       recipe.add_scratch(between.bytes)});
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
