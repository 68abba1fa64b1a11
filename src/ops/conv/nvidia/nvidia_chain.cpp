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
    const std::size_t links = std::ranges::find_if_not(considered, is_short) - considered.begin();
    return links < layers.size() && joins_links(layers.first(links + 1)) ? links + 1 : links;
  }

  /// Whether the last layer concatenates two of the others, which can write its halves themselves.
  static bool joins_links(std::span<const Member> layers) {
    const Task& last = layers.back().task;
    const auto can_write_half = [&](ValueId value) {
      const auto maker = std::ranges::find(layers, value, [](auto& one) { return one.task.value; });
      return maker != layers.end() && maker->task.readers == 1 &&
             maker->task.output.element == last.output.element &&
             maker->task.output.quantisation == last.output.quantisation;
    };
    return last.operation<Concat>() != nullptr && last.layer.clamp == Range{} &&
           last.input().shape.channels % channels_last.channel_multiple == 0 &&
           std::ranges::all_of(last.layer.inputs, can_write_half);
  }

  /// Takes the concatenation off the `layers`, and points its inputs' `tensors` into its output.
  static void join_in_place(const Task& chain, std::vector<Task>& layers,
                            std::vector<std::string>& tensors) {
    layers.pop_back();
    for (int channel = 0; const int source : chain.members.back().sources) {
      Tensor& half = layers[source - chain.inputs.size()].output;
      half.whole_channels = chain.output.pitch();
      tensors[source] = fmt::format("OUTPUT_DATA + {}", channel * size_of(half.element));
      channel += half.shape.channels;
    }
  }

  Recipe prepare(const Task& task, const Settings& /*settings*/) const override {
    std::vector<Task> layers = task.layers();
    const InnerTensors between(task);
    std::vector<std::string> tensors;
    while (tensors.size() < task.inputs.size())
      tensors.push_back(kernel_input_name(tensors.size()));
    for (const std::size_t offset : between.offsets)
      tensors.push_back(fmt::format("between + {}", offset));
    tensors.emplace_back("OUTPUT_DATA");
    if (layers.back().operation<Concat>() != nullptr) join_in_place(task, layers, tensors);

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
