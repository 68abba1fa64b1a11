#include <fmt/ranges.h>

#include "graph/elementwise.hpp"
#include "graph/fuse.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/base/elementwise.hpp"
#include "ops/conv/block.hpp"
#include "ops/conv/chain.hpp"
#include "ops/conv/nvidia/mma_block.hpp"
#include "ops/layers/vector_layer.hpp"

namespace cnn {
namespace {

class NvidiaChain final : public Chain {
  std::string_view name() const override { return "nvidia_chain"; }
  bool keeps_choices() const override { return true; }

  static constexpr int items = 32 * WarpTiling::warps;

  /// Null for a convolution. A layer that may need no step is better off without a link, and one
  /// that rounds or compares would magnify the errors of the links before it past what `verify`
  /// allows.
  static const VectorAlgorithm* as_vector_link(const Member& member) {
    const Task& task = member.task;
    const std::optional<Elementwise> step = as_elementwise(task.layer);
    const bool is_ragged_join = task.operation<Concat>() != nullptr && !joins_whole_vectors(task);
    if ((may_need_no_step(task) && !is_ragged_join) || (step && jumps({*step}))) return nullptr;
    return dynamic_cast<const VectorAlgorithm*>(member.choice.algorithm);
  }

  static bool joins_whole_vectors(const Task& concat) {
    return concat.input().shape.channels % channels_last.channel_multiple == 0;
  }

  static bool is_convolution(const Member& member) {
    return member.choice.algorithm == &nvidia_mma();
  }

  /// A layer of up to two blocks for each multiprocessor takes less time than its launch.
  static bool is_short(const Member& member) {
    const auto& [task, choice, sources] = member;
    const std::size_t most = std::size_t{2} * task.device.info.compute_units;
    if (as_vector_link(member) != nullptr)
      return vectors_of(task.device, task.output)(task.batch()) <= most * items;
    return is_convolution(member) && WarpTiling::from(choice.settings)
                                             .blocks(task.batch() * position_count(task),
                                                     task.output.stored_channels()) <= most;
  }

  std::size_t claim(std::span<const Member> layers) const override {
    const auto considered = layers.first(std::min(layers.size(), longest_chain));
    const auto first = std::ranges::find_if(considered, is_convolution);
    const auto fits = [&](const Member& member) {
      // The links share the types of the first convolution.
      return is_short(member) && (!is_convolution(member) ||
                                  member.task.input().element == first->task.input().element);
    };
    const std::size_t links = std::ranges::find_if_not(considered, fits) - considered.begin();
    if (std::ranges::none_of(layers.first(links), is_convolution)) return 0;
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
           joins_whole_vectors(last) && std::ranges::all_of(last.layer.inputs, can_write_half);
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

  /// Adds its files to `parts`, and returns its parameters and weights.
  static std::pair<Constant, Constant> add_link(std::vector<Source::Part>& parts, std::size_t link,
                                                const Task& layer, const Member& member) {
    if (const VectorAlgorithm* algorithm = as_vector_link(member)) {
      auto [source, file, parameters] = algorithm->code_of(layer);
      parts.emplace_back(source.define("LINK", link), file);
      parts.emplace_back(source, "conv/nvidia/vector_link.h");
      return {parameters, {}};
    }
    MmaBlocks blocks(layer, member.choice.settings);
    parts.emplace_back(blocks.source.define("LINK", link), "conv/nvidia/mma_block.h");
    return {channel_parameters(layer), blocks.weights};
  }

  Recipe prepare(const Task& task, const Settings& /*settings*/) const override {
    std::vector<Task> layers = task.layers();
    const InnerTensors between(task);
    std::vector<std::string> tensors;
    while (tensors.size() < task.inputs.size())
      tensors.push_back(kernel_input_name(tensors.size()));
    for (const std::size_t offset : between.offsets)
      tensors.push_back(
          fmt::format("between + {}", Sizes::of_maps(task.open).of(static_cast<int>(offset))));
    tensors.emplace_back("OUTPUT_DATA");
    if (joins_links(task.members)) join_in_place(task, layers, tensors);

    // The headers that all links share take their types from the first convolution.
    const auto first = std::ranges::find_if(task.members, is_convolution);
    std::vector<Source::Part> parts{
        {MmaBlocks(layers[first - task.members.begin()], first->choice.settings).source,
         "conv/nvidia/link_names.h"}};
    ConstantPool all_parameters;  // Apart, since some may depend on the size.
    ConstantPool all_weights;
    std::string each_link;
    for (std::size_t link = 0; link < layers.size(); ++link) {
      const Member& member = task.members[link];
      std::vector<std::string> inputs(most_fused_inputs, "0");
      std::ranges::transform(member.sources, inputs.begin(), [&](int at) { return tensors[at]; });
      const auto [parameters, weights] = add_link(parts, link, layers[link], member);
      const auto parameters_at = static_cast<int>(all_parameters.add(parameters));
      each_link +=
          fmt::format("apply({}, {}, {}, {}, {}) ", link, fmt::join(inputs, ", "),
                      tensors[task.inputs.size() + link],
                      Sizes::of_maps(task.open).of(parameters_at), all_weights.add(weights));
    }
    Source whole(task.device);
    parts.emplace_back(define_operands(whole, task).define_code("FOR_LINKS(apply)", each_link),
                       "conv/nvidia/nvidia_chain.cl");

    Recipe recipe{Source::joined(parts), Instructions::mma_sync};
    std::vector<Argument> arguments = layer_arguments(task);
    arguments.insert(arguments.end(),
                     {recipe.add(all_parameters.joined()), recipe.add(all_weights.joined()),
                      recipe.add(counters(256)), recipe.add_scratch(between.bytes)});
    recipe.launches = {{"convolve", items,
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
