#include <fmt/format.h>

#include <limits>

#include "ops/base/algorithms.hpp"
#include "ops/conv/convolution.hpp"
#include "ops/conv/gpu/unit_recipes.hpp"

namespace cnn {
namespace {

/// A device may have both a dot product and a matrix unit, and either may be the faster.
class GpuTiled final : public Algorithm {
 public:
  explicit GpuTiled(bool dot_product) : dot_product_(dot_product) {}

 private:
  std::string_view name() const override { return dot_product_ ? "gpu_packed" : "gpu_matrix"; }

  const MatrixUnit* unit_for(const Task& task) const {
    return best_unit(task.device, task.input().element, dot_product_);
  }

  std::string obstacle(const Task& task) const override {
    const bool is_product = task.operation<MatrixProduct>() != nullptr;
    if (task.convolution() == nullptr && !is_product)
      return "it runs only convolutions and products";
    if (unit_for(task) == nullptr) {
      return fmt::format("the device has no {} for {}",
                         dot_product_ ? "packed arithmetic" : "matrix unit",
                         to_string(task.input().element));
    }
    if (task.device.largest_work_group < 64 || task.device.local_bytes < 16 << 10)
      return "it needs work-groups of 64, and 16 KB of local memory";
    if (is_product && task.inputs[1].element != task.input().element)
      return "its two tensors must have one type";
    constexpr int longest_sum_of_bytes = std::numeric_limits<std::int32_t>::max() / (255 * 255);
    if (is_product && task.is_integer() && task.input().shape.channels > longest_sum_of_bytes)
      return "the sums could pass 32 bits";
    return "";
  }

  /// From Ampere on, the kernels for NVIDIA are known to be faster, but for large layers where
  /// there is no wgmma.
  bool suits(const Task& task) const override {
    const Capabilities& device = task.device;
    const UnitTiling::Product product = as_unit_product(task, 16);
    if (device.has(Instructions::mma_sync) && task.convolution() != nullptr) {
      constexpr std::size_t chained_outputs_per_unit = 32 << 10;
      return !dot_product_ && !device.has(Instructions::wgmma) &&
             task.output.size() > chained_outputs_per_unit * device.info.compute_units;
    }
    if (device.has(Instructions::wgmma)) return false;
    return product.widest >= (dot_product_ ? 8 : 2);
  }

  bool must_win(const Task& /*task*/) const override { return true; }

  std::vector<Layout> reads(const Task& task, int input) const override {
    const Convolution* convolution = task.convolution();
    if (convolution == nullptr || convolution->groups > 1) return {channels_last};
    std::vector<Layout> layouts = narrow_or_channels_last(task, input);
    if (layouts.size() > 1 && task.input().shape.channels <= picture_layout.channel_multiple)
      layouts.insert(layouts.begin(), picture_layout);
    return layouts;
  }

  SearchSpace search_space(const Task& task) const override {
    const bool convolves = task.convolution() != nullptr;
    SearchSpace space = UnitTiling::search_space();
    space["slices"] = convolves ? std::vector{1, 2, 4, 8, 16, 32} : std::vector{1};
    space["skip_padding"] = convolves ? std::vector{0, 1} : std::vector{0};
    return space;
  }

  bool allows(const Task& task, const Settings& settings) const override {
    const UnitTiling tiling = UnitTiling::from(settings);
    return tiling.fits(task.device, *unit_for(task), as_unit_product(task, tiling.tile_channels));
  }

  UnitTiling::Product product_of(const Task& task, int tile_channels) const {
    return as_unit_product(task.with_input_layout(reads(task, 0).front()), tile_channels);
  }

  int slices_for(const Task& task, const UnitTiling& tiling) const {
    if (task.convolution() == nullptr) return 1;
    const UnitTiling::Product product = product_of(task, tiling.tile_channels);
    // A shorter sum ends before the launch of `reduce` would.
    if (tiling.stages(product) < (dot_product_ ? 12 : 24)) return 1;
    int slices = 1;
    while (slices < 32 && tiling.stages(product) >= 6 * slices &&
           std::cmp_less(tiling.tiles(product) * slices, task.device.info.compute_units))
      slices *= 2;
    return slices;
  }

  Settings guess(const Task& task) const override {
    constexpr int ample_images = 512;  // To fill the tiles of one pixel.
    const bool skips = task.convolution() != nullptr && !task.open && !task.convolution()->pooled &&
                       padding_share(task) > 0.1 && task.input().quantisation.zero_point == 0 &&
                       task.batch() >= ample_images;
    UnitTiling::Product product = product_of(task, 32);
    // Bytes are staged quickly enough without.
    product.can_share_rows &= !skips && !task.is_integer() && product.row_bytes >= 9 * chunk_bytes;
    const UnitTiling tiling = UnitTiling::guess(task.device, *unit_for(task), product);
    Settings settings = tiling.settings();
    settings["slices"] = slices_for(task, tiling);
    settings["skip_padding"] = skips;
    return settings;
  }

  Settings resized(const Task& task, const Settings& settings) const override {
    Settings best = settings;
    if (task.open) best["slices"] = slices_for(task, UnitTiling::from(settings));
    return best;
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    return task.convolution() != nullptr ? convolve_on_unit(task, *unit_for(task), settings)
                                         : multiply_on_unit(task, *unit_for(task), settings);
  }

  bool dot_product_;
};

}  // namespace

const Algorithm& gpu_matrix() {
  static const GpuTiled algorithm(false);
  return algorithm;
}

const Algorithm& gpu_packed() {
  static const GpuTiled algorithm(true);
  return algorithm;
}

}  // namespace cnn
