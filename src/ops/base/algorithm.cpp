#include "ops/base/algorithm.hpp"

#include <algorithm>
#include <array>

#include "ops/base/algorithms.hpp"

namespace cnn {

std::span<const Algorithm* const> all_algorithms() {
  static const std::array list{
      &nvidia_stem_pair(),         //
      &nvidia_pooled_stem(),       //
      &nvidia_whole_bottleneck(),  //
      &nvidia_bottleneck(),        //
      &gpu_inverted_residual(),    //
      &gpu_squeeze_excite(),       //
      &nvidia_chain(),             //
      &nvidia_normed_gemm(),       //
      &nvidia_product(),           //
      &cpu_chain(),                //
      &cpu_block(),                //
      &nvidia_wgmma(),             //
      &gpu_depthwise(),            //
      &nvidia_short_gemm(),        //
      &nvidia_halo(),              //
      &nvidia_gemm(),              //
      &gpu_matrix(),               //
      &nvidia_mma(),               //
      &gpu_packed(),               //
      &cpu_depthwise(),            //
      &cpu_planar(),               //
      &cpu_winograd(),             //
      &cpu_gemm(),                 //
      &cpu_direct(),               //
      &gpu_fused_winograd(),       //
      &gpu_winograd(),             //
      &gpu_direct(),               //
      &general_convolution(),      //
      &cpu_pooling(),              //
      &cpu_elementwise(),          //
      &cpu_layer_norm(),           //
      &cpu_attention(),            //
      &cpu_concat(),               //
      &cpu_rearrange(),            //
      &pooling_layer(),            //
      &arithmetic_layer(),         //
      &scale_layer(),              //
      &select_layer(),             //
      &pick_layer(),               //
      &activation_layer(),         //
      &concat_layer(),             //
      &pad_layer(),                //
      &rearrange_layer(),          //
      &channel_softmax_layer(),    //
      &reduction_layer(),          //
      &layer_norm(),               //
      &group_norm(),               //
      &local_response_norm(),      //
      &adjoin_layer(),             //
      &literal_layer(),            //
      &resample_layer(),           //
      &matrix_product(),           //
      &nvidia_wgmma_attention(),   //
      &nvidia_attention(),         //
      &packed_attention(),         //
      &portable_attention(),       //
      &integer_layer(),            //
      &integer_literal_layer(),    //
      &gather_layer(),             //
      &scatter_layer(),            //
      &top_k_layer(),              //
      &suppression_layer(),        //
      &scan_layer(),               //
      &locate_layer(),             //
      &pool_places_layer(),        //
      &sampling_layer(),           //
      &region_pooling_layer(),     //
  };
  return list;
}

const Algorithm* find_algorithm(std::string_view name) {
  const auto found = std::ranges::find(all_algorithms(), name, &Algorithm::name);
  return found == all_algorithms().end() ? nullptr : *found;
}

bool Algorithm::takes(const Task& task) const {
  // The others multiply one group's inputs by zeros for the next group's sums.
  if (const Convolution* layer = task.convolution();
      layer != nullptr && layer->meets_infinity && layer->groups > 1 &&
      std::max(layer->outputs, task.input().shape.channels) > layer->groups &&
      this != &general_convolution())
    return false;
  return !task.device.withdrawn.contains(name()) && obstacle(task).empty();
}

bool Algorithm::accepts(const Task& task, const Settings& settings) const {
  if (!takes(task)) return false;
  const SearchSpace space = search_space(task);
  const auto is_listed = [](const auto& setting, const auto& listed) {
    return setting.first == listed.first && std::ranges::count(listed.second, setting.second) > 0;
  };
  return std::ranges::equal(settings, space, is_listed) && allows(task, settings);
}

std::optional<Task> claimed_group(const Algorithm& algorithm, std::span<const Member> layers) {
  constexpr std::size_t most_members = 64;
  // Integers pass only between steps of their own, where the planner can convert them.
  const auto has_integers = [](const Member& member) {
    return member.task.layer.domain == Domain::integer ||
           std::ranges::count(member.task.inputs, Element::i32, &Tensor::element) > 0;
  };
  layers = layers.first(
      std::ranges::find_if(layers.first(std::min(layers.size(), most_members)), has_integers) -
      layers.begin());
  if (layers.empty()) return {};
  const std::size_t length = closed_length(layers.first(algorithm.claim(layers)));
  if (length < 2) return {};
  Task group = group_of(layers.first(length));
  return algorithm.takes(group) ? std::optional(std::move(group)) : std::nullopt;
}

std::string GroupAlgorithm::obstacle(const Task& task) const {
  const bool claimed = !task.members.empty() && claim(task.members) == task.members.size();
  return claimed ? "" : "it runs only groups of layers of its own kind";
}

}  // namespace cnn
