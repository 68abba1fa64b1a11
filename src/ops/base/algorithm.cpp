#include "ops/base/algorithm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ops/base/algorithms.hpp"

namespace cnn {

std::span<const Algorithm* const> all_algorithms() {
  static const std::array list{
      &nvidia_wgmma(),           //
      &nvidia_mma(),             //
      &cpu_winograd(),           //
      &cpu_direct(),             //
      &gpu_winograd(),           //
      &gpu_direct(),             //
      &general_convolution(),    //
      &pooling_layer(),          //
      &arithmetic_layer(),       //
      &scale_layer(),            //
      &activation_layer(),       //
      &concat_layer(),           //
      &pad_layer(),              //
      &rearrange_layer(),        //
      &channel_softmax_layer(),  //
  };
  return list;
}

const Algorithm* find_algorithm(std::string_view name) {
  const auto found = std::ranges::find(all_algorithms(), name, &Algorithm::name);
  return found == all_algorithms().end() ? nullptr : *found;
}

bool Algorithm::accepts(const Task& task, const Settings& settings) const {
  if (!objection(task).empty()) return false;
  const SearchSpace space = search_space(task);
  const auto is_listed = [](const auto& setting, const auto& listed) {
    return setting.first == listed.first && std::ranges::count(listed.second, setting.second) > 0;
  };
  return std::ranges::equal(settings, space, is_listed) && allows(task, settings);
}

std::string to_string(const Settings& settings) {
  std::string text;
  for (const auto& [name, value] : settings) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  }
  return text;
}

}  // namespace cnn
