// Mirrors cl/layers/nvidia_product.cl.

#include <bit>

#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/base/elementwise.hpp"
#include "ops/conv/block.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

/// One factor of a product, where it lies before any copy that the step takes in.
struct Factor {
  Tensor tensor;
  View view;             ///< Through the tensor, in the order of the product's own input.
  bool along_k = false;  ///< Pieces run along the sum, and not along the other axis.
  int input = 0;         ///< Of the step, unless it has `values`.
  Parameters values;
};

/// Whether each 8 along an `axis` of `shape` are a whole piece of a pixel's channels.
bool runs_along(const Factor& factor, const Shape& shape, std::size_t axis) {
  constexpr int run = piece_bytes / 2;
  auto parts = factor.view.split(std::array{shape.channels, shape.height, shape.width});
  if (!parts || parts->at(axis).empty()) return false;
  const auto pixels = static_cast<int>(factor.tensor.shape.pixels());
  const View::Axis inner = parts->at(axis).back();
  parts->at(axis).pop_back();
  View starts{.offset = factor.view.offset};
  for (const std::vector<View::Axis>& loops : *parts)
    starts.axes.insert(starts.axes.end(), loops.begin(), loops.end());
  return inner.stride == pixels && (parts->at(axis).empty() || inner.size % run == 0) &&
         starts.starts_vectors(pixels, run);
}

/// Empty if one of the layers before the last makes it in a way that cannot be read through.
std::optional<Factor> factor_of(std::span<const Task> layers, std::span<const Member> members,
                                int side) {
  const Task& product = layers.back();
  const Tensor& own = product.inputs[side];
  Factor factor{own, View::whole(own.shape.size()), side == 0,
                members.empty() ? side : members.back().sources[side]};
  const auto maker = std::ranges::find(layers, product.layer.inputs[side], &Task::value);
  if (maker == layers.end()) return factor;
  if (maker->layer.clamp != Range{}) return {};
  if (const auto* literal = maker->operation<Literal>()) {
    factor.values = literal->weights;
    factor.tensor.images = 1;
    return factor;
  }
  const auto* copy = maker->operation<Rearrange>();
  if (copy == nullptr || maker->input().element != own.element ||
      maker->layer.inputs.front() >= layers.front().value)
    return {};
  factor.tensor = maker->input();
  factor.view = copy->view;
  factor.input = members[maker - layers.begin()].sources.front();
  if (runs_along(factor, own.shape, 0)) return factor;
  factor.along_k = !factor.along_k;
  return runs_along(factor, own.shape, 2) ? std::optional(factor) : std::nullopt;
}

Constant stored_values(const Factor& factor) {
  const auto fill = [tensor = factor.tensor, values = factor.values](std::span<std::byte> data) {
    std::ranges::fill(data, std::byte{});
    const auto pixels = static_cast<int>(tensor.shape.pixels());
    for (int index = 0; const float value : *values) {
      write_element(tensor.element, data, tensor.offset_of(0, index / pixels, 0, index % pixels),
                    value);
      ++index;
    }
  };
  return {
      factor.tensor.bytes(), fill, {"a factor of " + to_string(factor.tensor), {factor.values}}};
}

/// It runs a product alone, or with the copies and constants just before it that make its factors.
class NvidiaProduct final : public Algorithm {
  static constexpr int rows = 128;
  static constexpr int depth = 32;

  std::string_view name() const override { return "nvidia_product"; }

  static bool multiplies_halves(const Task& task) {
    return task.operation<MatrixProduct>() != nullptr && task.device.has(Instructions::mma_sync) &&
           size_of(task.input().element) == 2 && task.inputs[1].element == task.input().element;
  }

  /// Which way a view runs may change with its size, so an open model keeps its copies.
  std::size_t claim(std::span<const Member> layers) const override {
    const auto first_three = layers.first(std::min<std::size_t>(layers.size(), 3));
    const auto product = std::ranges::find_if(first_three, multiplies_halves, &Member::task);
    if (product == first_three.end() || product->task.open) return 0;
    const Task group = group_of({first_three.begin(), product + 1});
    const std::vector<Task> tasks = group.layers();
    const auto is_factor = [&](const Task& task) {
      return task.readers == 1 && std::ranges::count(product->task.layer.inputs, task.value) > 0;
    };
    const bool takes_all = std::all_of(tasks.begin(), tasks.end() - 1, is_factor) &&
                           factor_of(tasks, group.members, 0) && factor_of(tasks, group.members, 1);
    return takes_all ? tasks.size() : 0;
  }

  std::string obstacle(const Task& task) const override {
    const bool takes =
        task.members.empty() ? multiplies_halves(task) : claim(task.members) == task.members.size();
    return takes ? "" : "it runs only products of fp16 or bf16, on NVIDIA's tensor cores";
  }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {{"columns", {16, 32, 64, 128}}};
  }

  static std::size_t groups_per_image(const Task& task, int columns) {
    const Shape& shape = task.output.shape;
    return std::size_t{1} * shape.height * divide_up(shape.width, rows) *
           divide_up(task.output.stored_channels(), columns);
  }

  /// The widest tile that leaves no multiprocessor idle.
  Settings guess(const Task& task) const override {
    int columns = static_cast<int>(
        std::min(std::bit_ceil(static_cast<unsigned>(task.output.stored_channels())), 128U));
    while (columns > 32 && task.batch() * groups_per_image(task, columns) <
                               static_cast<std::size_t>(task.device.info.compute_units))
      columns /= 2;
    return {{"columns", columns}};
  }

  std::optional<ChainLink> as_link(const Task& task, const Settings& settings) const override {
    constexpr int padded_line_bytes = 2 * depth + piece_bytes;
    const int columns = settings.at("columns");
    return ChainLink{task.batch() * groups_per_image(task, columns),
                     2 * (rows + std::max(columns, depth)) * padded_line_bytes};
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const std::vector<Task> layers = task.layers();
    const Task& product = layers.back();
    const Sizes sizes = Sizes::of_shapes(task.open);
    Source source = simple_source(product).define(settings);
    define_operands(source, task)
        .define("LAST_MEMBER", layers.size() - 1)
        .define_code("TERMS", sizes.of(product.input().shape.channels));
    ConstantPool constants;
    constants.add(filled_with(piece_bytes, 0));  // No buffer may be empty.
    for (int side = 0; const std::string name : {"FIRST", "SECOND"}) {
      const Factor factor = factor_of(layers, task.members, side++).value();
      source.define_code(name, sizes.of(factor.tensor))
          .define_code(name + "_INDEX(place)", task.open ? "(place)" : sizes.index_in(factor.view))
          .define(name + "_ALONG_K", factor.along_k)
          .define(name + "_HAS_IMAGES", !factor.values)
          .define_code(name + "_DATA",
                       factor.values
                           ? "constants + " + literal(constants.add(stored_values(factor)))
                           : kernel_input_name(factor.input));
    }
    Recipe recipe{source.text_of("layers/nvidia_product.cl"), Instructions::mma_sync};
    std::vector<Argument> arguments = layer_arguments(task);
    arguments.emplace_back(recipe.add(constants.joined()));
    const std::size_t each = groups_per_image(task, settings.at("columns"));
    recipe.launches = {{"nvidia_product", ChainLink::group_size,
                        [each](std::size_t images) { return images * each; }, arguments}};
    return recipe;
  }
};

}  // namespace

const Algorithm& nvidia_product() {
  static const NvidiaProduct algorithm;
  return algorithm;
}

}  // namespace cnn
