#include "ops/conv/nvidia/nvidia_normed_gemm.hpp"

#include <cmath>

#include "ops/base/algorithms.hpp"
#include "ops/conv/block.hpp"
#include "ops/conv/chain.hpp"
#include "ops/conv/nvidia/nvidia.hpp"

namespace cnn {
namespace {

bool is_foldable_norm(const Task& task) {
  constexpr float largest_scale = 256;  // Its product with a weight must fit a half.
  const auto* norm = task.operation<LayerNorm>();
  // Padding channels would count towards the mean.
  return norm != nullptr && task.layer.clamp == Range{} && size_of(task.input().element) == 2 &&
         task.output.element == task.input().element &&
         task.input().stored_channels() == task.input().shape.channels &&
         std::ranges::all_of(*norm->weights,
                             [](float scale) { return std::abs(scale) <= largest_scale; });
}

bool is_plain_product(const Task& task) {
  return obstacle_to_tensor_cores(task, Instructions::tensor_maps).empty() && is_pointwise(task) &&
         nvidia_short_gemm().takes(task);
}

/// Each work-group must see whole rows, so it takes no splits. An open task's must not depend on
/// its size.
Choice choice_with_norm(const Task& task, Choice own) {
  const Algorithm* short_gemm = &nvidia_short_gemm();
  if (own.algorithm != &nvidia_gemm() && !task.open) return {short_gemm, short_gemm->guess(task)};
  if (own.algorithm != &nvidia_gemm() && own.algorithm != short_gemm)
    own = {short_gemm, {{"rows", 64}, {"columns", 32}, {"stages", 8}}};
  own.settings["splits"] = 1;
  return own;
}

class NvidiaNormedGemm final : public Chain {
  std::string_view name() const override { return "nvidia_normed_gemm"; }
  bool keeps_choices() const override { return true; }

  std::size_t claim(std::span<const Member> layers) const override {
    return with_norm_folded(layers) ? 2 : 0;
  }

  Recipe prepare(const Task& task, const Settings& /*settings*/) const override {
    std::vector<Member> members = task.members;
    for (std::size_t index = 0; const Task& layer : task.layers()) members[index++].task = layer;
    const auto [layer, choice, sources] = with_norm_folded(members).value();
    return choice.algorithm->prepare(layer, choice.settings);
  }
};

}  // namespace

std::optional<Member> with_norm_folded(std::span<const Member> layers) {
  if (straight_run(layers, {is_foldable_norm, is_plain_product}) < 2) return {};
  const Member& norm = layers.front();
  Member folded = layers[1];
  folded.task.norm = *norm.task.operation<LayerNorm>();
  folded.task.inputs.front() = norm.task.input();
  if (!folded.sources.empty()) folded.sources.front() = norm.sources.front();
  folded.choice = choice_with_norm(folded.task, folded.choice);
  return folded;
}

const Algorithm& nvidia_normed_gemm() {
  static const NvidiaNormedGemm algorithm;
  return algorithm;
}

}  // namespace cnn
