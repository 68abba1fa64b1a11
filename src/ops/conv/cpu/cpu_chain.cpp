#include "ops/base/algorithms.hpp"
#include "ops/conv/chain.hpp"
#include "ops/conv/cpu/cpu.hpp"
#include "ops/conv/cpu/inner_tensors.hpp"

namespace cnn {
namespace {

/// Short layers in one launch. Between launches a driver's threads sleep, and take some 25 µs to
/// wake.
class CpuChain final : public Chain {
  /// About 3 ms of a core's time, beside which a launch costs little. A product is of one word,
  /// whatever numbers that holds, and a byte that it reads takes as long as eight.
  static constexpr double short_products = 128e6;
  static constexpr double products_per_byte = 8;
  static constexpr std::size_t most_weight_bytes = 64 << 20;

  std::string_view name() const override { return "cpu_chain"; }
  bool regroups_freely() const override { return true; }

  static std::size_t weight_bytes(const Task& task) {
    const Convolution* convolution = task.convolution();
    return convolution == nullptr ? 0
                                  : convolution->weights->size() * size_of(task.input().element);
  }

  static bool is_short(const Task& task) {
    double products =
        products_per_byte * static_cast<double>(task.input().bytes() + task.output.bytes());
    if (task.convolution() != nullptr) {
      const double words = static_cast<double>(weight_bytes(task)) / sizeof(float);
      products =
          std::max(products, words * task.batch() * static_cast<double>(position_count(task)));
    }
    return products <= short_products * task.device.info.compute_units;
  }

  /// A block is taken whole, and only with other stages. Alone it is a step that can be tuned.
  std::size_t claim(std::span<const Member> layers) const override {
    if (layers.empty() || !layers.front().task.device.groups_may_wait) return 0;
    std::size_t length = 0;
    std::size_t inputs = 0;
    std::size_t bytes = 0;
    std::size_t stages = 0;
    // `verify` adds up the members' tolerances, and only fp32's are still tight after so many.
    const std::size_t most_members =
        layers.front().task.input().element == Element::f32 ? most_cpu_links : longest_chain;
    const auto may_join = [&](std::size_t index) {
      const Member& member = layers[index];
      inputs += std::ranges::count_if(member.task.layer.inputs, [&](ValueId value) {
        return value < layers.front().task.value;
      });
      bytes += weight_bytes(member.task);
      const bool has_link = routine_writer_of(member) != nullptr && is_short(member.task);
      return (has_link || is_written_by_makers(layers.first(index + 1))) && index < most_members &&
             inputs <= most_link_inputs && bytes <= most_weight_bytes;
    };
    while (length < layers.size()) {
      const std::size_t end = length + stage_at(layers.subspan(length)).members;
      std::size_t joined = length;
      while (joined < end && may_join(joined)) ++joined;
      if (joined < end) break;
      length = end;
      ++stages;
    }
    return stages > 1 ? length : 0;
  }

  static LinkStage stage_at(std::span<const Member> layers) {
    return block_at(layers).value_or(LinkStage{});
  }

  double error_growth() const override { return cpu_winograd().error_growth(); }

  Recipe prepare(const Task& task, const Settings& /*settings*/) const override {
    std::vector<LinkStage> stages;
    for (std::span<const Member> rest = task.members; !rest.empty();
         rest = rest.subspan(stages.back().members))
      stages.push_back(stage_at(rest));
    return recipe_of_group(task, stages);
  }
};

}  // namespace

const Algorithm& cpu_chain() {
  static const CpuChain algorithm;
  return algorithm;
}

}  // namespace cnn
