#include <fmt/ranges.h>

#include "core/arithmetic.hpp"
#include "core/overloaded.hpp"
#include "graph/elementwise.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/base/elementwise.hpp"
#include "ops/conv/chain.hpp"
#include "ops/conv/nvidia/chain_layout.hpp"
#include "ops/conv/nvidia/link_text.hpp"

namespace cnn {
namespace {

/// Mirrors Record in cl/conv/nvidia/nvidia_chain.cl.
struct LinkRecord {
  std::uint32_t kind = 0;
  std::uint32_t first_block = 0;
  std::uint32_t end_block = 0;
  std::uint32_t groups = 0;
  std::uint32_t turns = 1;
  std::uint32_t opens_at = 0;
  ChainLayout::LinkSet wakes = 0;

  [[nodiscard]] std::uint32_t blocks() const { return end_block - first_block; }
};

/// Links of one source, which the kernel holds once.
struct LinkKind {
  Recipe recipe;
  ChainLink link;
  std::vector<int> links;
  std::vector<std::vector<std::string>> arguments;  ///< For each of those.

  [[nodiscard]] bool has_turns() const { return !link.passes_gate && link.local_bytes == 0; }

  [[nodiscard]] std::string chosen_arguments() const {
    std::vector<std::string> chosen = arguments.back();
    for (std::size_t which = 0; which + 1 < links.size(); ++which) {
      for (std::size_t place = 0; place < chosen.size(); ++place) {
        if (arguments[which][place] == arguments.back()[place]) continue;
        chosen[place] = fmt::format("link == {} ? {} : {}", links[which], arguments[which][place],
                                    chosen[place]);
      }
    }
    return fmt::format("{}", fmt::join(chosen, ", "));
  }
};

class ChainWriter {
 public:
  explicit ChainWriter(const Task& chain)
      : chain_(chain), sizes_(Sizes::of_maps(chain.open)), layout_(chain) {
    counters_.add(counters(128 * (1 + ChainLayout::most_links)));
    parameters_.add(filled_with(piece_bytes, 0));  // No buffer may be empty.
    weights_.add(filled_with(piece_bytes, 0));
    for (const ChainLayout::Entry& link : layout_.links()) add(link);
  }

  [[nodiscard]] Recipe recipe() const {
    Recipe made{.instructions = Instructions::mma_sync};
    std::string text(kernel_file("conv/nvidia/link.h"));
    std::string each_kind;
    int local_bytes = piece_bytes;
    for (std::size_t number = 0; const LinkKind& kind : kinds_) {
      const std::string suffix = fmt::format("_of_link_{}", number);
      text += link_text(kind.recipe.source.text(), suffix);
      each_kind += fmt::format("apply({}, {}, {}, {}{}({})) ", number++, kind.link.passes_gate,
                               kind.has_turns(), kind.recipe.launches.front().kernel, suffix,
                               kind.chosen_arguments());
      local_bytes = std::max(local_bytes, kind.link.local_bytes);
      made.instructions = std::max(made.instructions, kind.recipe.instructions);
    }
    Source source(chain_.device);
    made.source = text + define_operands(source, chain_)
                             .define("LINKS", records_.size())
                             .define("LOCAL_BYTES", local_bytes)
                             .define_code("BLOCKS", sizes_.of(static_cast<int>(blocks())))
                             .define_code("FOR_KINDS(apply)", each_kind)
                             .text_of("conv/nvidia/nvidia_chain.cl");
    std::vector<Argument> arguments = layer_arguments(chain_);
    arguments.insert(arguments.end(),
                     {made.add(parameters_.joined()), made.add(weights_.joined()),
                      made.add(counters_.joined()), made.add(table_of(records_)),
                      made.add_scratch(layout_.bytes() + scratch_bytes_ + piece_bytes)});
    made.launches = {{"chain", ChainLink::group_size,
                      [units = chain_.device.info.compute_units](std::size_t) { return units; },
                      arguments}};
    return made;
  }

 private:
  [[nodiscard]] std::uint32_t blocks() const {
    return records_.empty() ? 0 : records_.back().end_block;
  }

  /// A convolution's weights lie apart, since the other constants may depend on the size.
  std::string add_constant(const Constant& constant, bool is_weights) {
    if (constant.is_written) return fmt::format("all_counters + {}", counters_.add(constant));
    if (is_weights) return fmt::format("all_weights + {}", weights_.add(constant));
    return "all_parameters + " + sizes_.of(static_cast<int>(parameters_.add(constant)));
  }

  std::string add_scratch(std::size_t bytes) {
    const std::size_t offset = layout_.bytes() + scratch_bytes_;
    scratch_bytes_ += round_up(bytes, ConstantPool::alignment);
    return "between + " + sizes_.of(static_cast<int>(offset));
  }

  std::vector<std::string> arguments_of(const ChainLayout::Entry& link, const Recipe& own) {
    using namespace argument;
    const auto pointer = [](const std::string& address) {
      return fmt::format("(global void*)({})", address);
    };
    bool has_parameters = false;  // They come before the weights.
    const Overloaded write{
        [&](Input input) { return pointer(layout_.address_of(link.layer.sources[input.index])); },
        [&](Output) { return pointer(layout_.address_of(layout_.output_of(link))); },
        [&](Scratch scratch) { return pointer(add_scratch(own.scratch_bytes[scratch.index])); },
        [&](argument::Constant constant) {
          return pointer(
              add_constant(own.constants[constant.index], std::exchange(has_parameters, true)));
        },
        [](OverflowFlag) { return std::string("first_overflow"); },
        [&](LayerNumber) { return fmt::format("layer_number + {}", link.member); },
        [](ImageCount) { return std::string("images"); },
        [](SizeTable) { return std::string("own"); },
        [](Number number) { return literal(number.value); },
        [](const auto& /*pool*/) -> std::string { throw std::logic_error("a link has a pool"); }};
    std::vector<std::string> written;
    for (const Argument& each : own.launches.front().arguments)
      written.push_back(std::visit(write, each));
    return written;
  }

  /// Layers that are alike at one size need not be so at another.
  LinkKind& kind_of(Recipe own, const ChainLink& link) {
    const auto alike = std::ranges::find_if(kinds_, [&](const LinkKind& kind) {
      return !chain_.open && kind.recipe.source.text() == own.source.text();
    });
    return alike != kinds_.end() ? *alike : kinds_.emplace_back(LinkKind{std::move(own), link});
  }

  void add(const ChainLayout::Entry& entry) {
    const auto& [task, choice, sources] = entry.layer;
    const ChainLink link = choice.algorithm->as_link(task, choice.settings).value();
    Recipe own = choice.algorithm->prepare(task, choice.settings);
    std::vector<std::string> arguments = arguments_of(entry, own);
    LinkKind& kind = kind_of(std::move(own), link);
    kind.links.push_back(static_cast<int>(records_.size()));
    kind.arguments.push_back(std::move(arguments));

    const auto groups = static_cast<std::uint32_t>(link.groups);
    const std::uint32_t turns =
        kind.has_turns() ? divide_up(groups, chain_.device.info.compute_units) : 1;
    LinkRecord record{static_cast<std::uint32_t>(&kind - kinds_.data()), blocks(),
                      blocks() + divide_up(groups, turns), groups, turns};
    for (std::size_t other = 0; other < records_.size(); ++other) {
      if ((entry.awaited >> other & 1) == 0) continue;
      record.opens_at += records_[other].blocks();
      records_[other].wakes |= ChainLayout::LinkSet{1} << records_.size();
    }
    records_.push_back(record);
  }

  const Task& chain_;
  Sizes sizes_;
  ChainLayout layout_;
  std::vector<LinkKind> kinds_;
  std::vector<LinkRecord> records_;
  ConstantPool parameters_;
  ConstantPool weights_;
  ConstantPool counters_;
  std::size_t scratch_bytes_ = 0;
};

class NvidiaChain final : public Chain {
  std::string_view name() const override { return "nvidia_chain"; }
  bool keeps_choices() const override { return true; }
  bool reads_any_part() const override { return true; }

  /// Whether it takes less time than its launch. One that rounds or compares would magnify the
  /// errors of the links before it past what `verify` allows.
  static bool is_short_link(const Member& member) {
    const auto& [task, choice, sources] = member;
    const std::optional<Elementwise> step = as_elementwise(task.layer);
    const std::optional<ChainLink> link = choice.algorithm->as_link(task, choice.settings);
    if (!link || (step && jumps({*step}))) return false;
    // A turn of work-items that share nothing is much the shorter.
    const std::size_t rounds = link->passes_gate || link->local_bytes > 0 ? 2 : 6;
    return link->groups <= rounds * task.device.info.compute_units;
  }

  std::size_t claim(std::span<const Member> layers) const override {
    // Outside a chain, a concatenation of earlier results may take no step at all.
    if (!layers.front().task.device.has(Instructions::mma_sync) ||
        may_need_no_step(layers.front().task))
      return 0;
    std::size_t taken = 0;
    std::size_t links = 0;
    for (std::size_t entries = 0;
         taken < layers.size() && links < longest_chain && entries < ChainLayout::most_links;
         ++entries) {
      const auto [link, length] = first_link(layers.subspan(taken));
      const auto is_inner = [&](ValueId value) { return value >= layers.front().task.value; };
      const bool is_free =
          slice_start(link.task) ||
          (may_need_no_step(link.task) && std::ranges::all_of(link.task.layer.inputs, is_inner));
      if (!(is_free && link.choice.algorithm->as_link(link.task, link.choice.settings)) &&
          !is_short_link(link))
        break;
      taken += length;
      links += is_free ? 0 : 1;
    }
    // A plan in fp32 keeps to portable kernels.
    const auto is_narrow = [](const Member& member) {
      return member.task.input().element != Element::f32;
    };
    return links > 1 && std::ranges::any_of(layers.first(taken), is_narrow) ? taken : 0;
  }

  Recipe prepare(const Task& task, const Settings& /*settings*/) const override {
    return ChainWriter(task).recipe();
  }
};

}  // namespace

const Algorithm& nvidia_chain() {
  static const NvidiaChain algorithm;
  return algorithm;
}

}  // namespace cnn
