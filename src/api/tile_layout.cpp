// Decides where a picture is cut. The whole picture may be past what a graph can hold, so the
// network is studied on strips of it.

#include "api/tile_layout.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "graph/model_data.hpp"
#include "io/model/open_sizes.hpp"

namespace cnn {
namespace {

constexpr std::array both_axes{MapAxis::rows, MapAxis::columns};
constexpr int shortest_strip = 512;  ///< Its deepest maps must still show a pattern.
constexpr int longest_strip = 4096;
constexpr int strip_breadth = 64;

/// The least length from `least` on that leaves the same remainder as `like`.
int length_like(int like, int modulus, int least) {
  return least + ((like - least) % modulus + modulus) % modulus;
}

std::vector<int> origins_up_to(int last, int step) {
  std::vector<int> origins;
  for (int origin = 0; origin < last; origin += step) origins.push_back(origin);
  origins.push_back(last);
  return origins;
}

[[noreturn]] void refuse_as_no_map(const GraphOutput& output) {
  fail("the output '{}' is [{}], and no map of the picture, so it cannot be joined from tiles",
       output.name, fmt::join(output.dims, ", "));
}

/// A model with its inputs, at any height and width.
class Resizable {
 public:
  Resizable(const Model& model, const NamedTensors& inputs, const std::set<std::string>& only)
      : model_(&model), inputs_(&inputs), only_(&only) {
    for (const GraphInput& input : model.data().graph.inputs) {
      if (!inputs.contains(input.name)) fail("the input '{}' is missing", input.name);
      Dims& dims = dims_.emplace_back(inputs.at(input.name).shape);
      if (dims.size() != input.dims.size())
        fail("the input '{}' must have {} axes, not {}", input.name, input.dims.size(),
             dims.size());
      if (input.batched) dims.front() = 1;
      const int rows = static_cast<int>(dims.size()) - (input.channels_last ? 3 : 2);
      const Extent own = rows < 0 ? Extent{} : Extent{dims[rows], dims[rows + 1]};
      if (dims_.size() == 1) {
        if (rows < 1 || own.height < 1 || own.width < 1)
          fail("the input '{}' is [{}], and no picture", input.name, fmt::join(dims, ", "));
        picture = own;
      }
      if (rows >= 0 && own == picture) {
        pictures[input.name] = rows;
      } else if (dims.size() > 3 && own.area() > 1) {
        fail(
            "the input '{}' has another height and width than the first, so it cannot be cut "
            "along with it",
            input.name);
      }
    }
  }

  /// 0 if it is open.
  [[nodiscard]] int fixed_length(MapAxis axis) const { return along(axis, model_->input_shape()); }

  /// With only the outputs that are wanted. Empty if the model does not take the size.
  [[nodiscard]] std::optional<Graph> graph_if_taken(Extent size) const try {
    const ModelData& data = model_->data();
    return wanted_part(data.is_open() ? data.graph_for(dims_at(size), data.inner_outputs)
                                      : data.graph);
  } catch (const InputError&) {
    return std::nullopt;
  }

  [[nodiscard]] Model model_at(Extent size) const {
    static constexpr double any_value = 0;
    NamedTensors outlines = *inputs_;
    for (const auto& [name, rows] : pictures) {
      std::vector<int> shape = outlines[name].shape;
      shape[rows] = size.height;
      shape[rows + 1] = size.width;
      outlines[name] = HostTensor::view(shape, outlines[name].type, &any_value,
                                        HostTensor::Strides(shape.size(), 0));
    }
    return model_->sized_for(outlines);
  }

  /// The least size that it takes, from this one on along its open axes.
  [[nodiscard]] Extent taken_from(Extent size) const {
    for (const MapAxis axis : both_axes) {
      if (fixed_length(axis) > 0) along(axis, size) = fixed_length(axis);
    }
    if (!model_->has_open_sizes()) return size;
    const Dims dims = padded_dims(model_->data(), dims_at(size)).front();
    const int rows = pictures.at(model_->data().graph.inputs.front().name);
    return {dims[rows], dims[rows + 1]};
  }

  [[nodiscard]] Graph wanted_part(Graph graph) const {
    std::erase_if(graph.outputs, [&](const GraphOutput& output) {
      return !only_->empty() && !only_->contains(output.name);
    });
    return graph.pruned();
  }

  Extent picture;
  std::map<std::string, int> pictures;

 private:
  [[nodiscard]] std::vector<Dims> dims_at(Extent size) const {
    std::vector<Dims> dims = dims_;
    for (auto own = dims.begin(); const GraphInput& input : model_->data().graph.inputs) {
      if (const auto rows = pictures.find(input.name); rows != pictures.end()) {
        (*own)[rows->second] = size.height;
        (*own)[rows->second + 1] = size.width;
      }
      ++own;
    }
    return dims;
  }

  const Model* model_;
  const NamedTensors* inputs_;
  const std::set<std::string>* only_;
  std::vector<Dims> dims_;
};

/// Lays the tiles along one axis.
class AxisCutter {
 public:
  /// `strip` is a size that the model takes, of which only the other axis counts.
  AxisCutter(const Resizable& network, MapAxis axis, Extent strip)
      : network_(&network), axis_(axis), strip_(strip), fixed_(network.fixed_length(axis)) {
    const int usual = taken_from(shortest_strip);
    const Graph graph = network.wanted_part(network.model_at(strip_of(usual)).data().graph);
    const ReceptiveField field(graph, axis);
    alignment_ = field.period();
    if (fixed_ > 0) {
      find_fixed_outputs(graph, field);
    } else {
      find_open_outputs(graph, usual);
    }
    for (const OutputAxis& output : plain_.outputs)
      alignment_ = static_cast<int>(std::lcm(alignment_, output.scale.per));

    plain_.picture = along(axis, network.picture);
    plain_.skipped.resize(plain_.outputs.size());
    // The sizes that a network takes repeat, so a short strip tells how much a long one needs.
    const int short_one = std::min(plain_.picture, length_like(plain_.picture, modulus_, usual));
    plain_.tile = fixed_ > 0 ? fixed_ : plain_.picture - short_one + taken_from(short_one);
  }

  [[nodiscard]] const TileAxis& whole() const { return plain_; }

  /// Studies the network at the remainder that the picture has along the other axis too.
  void follow(const AxisCutter& other) {
    const MapAxis across = other_than(axis_);
    if (other.fixed_ > 0) return;
    const int padded = other.plain_.tile;
    const int breadth = std::min(padded, length_like(padded, other.modulus_, strip_breadth));
    along(across, strip_) = other.taken_from(breadth);
    broad_ = other.taken_from(length_like(padded, other.modulus_, shortest_strip));
  }

  [[nodiscard]] TileAxis cut(int side) const {
    if (plain_.picture <= (fixed_ > 0 ? fixed_ : side)) return plain_;
    std::string cause;
    const std::optional<TileAxis> exact = fixed_ > 0 ? cut_fixed(cause) : cut_open(side, cause);
    return exact ? *exact : blended(side, cause);
  }

 private:
  [[nodiscard]] Extent strip_of(int length) const {
    Extent size = strip_;
    along(axis_, size) = length;
    return size;
  }

  [[nodiscard]] int taken_from(int length) const {
    return along(axis_, network_->taken_from(strip_of(length)));
  }

  [[nodiscard]] std::optional<ReceptiveField> field_at(int length) const {
    std::optional<Graph> graph = network_->graph_if_taken(strip_of(length));
    if (!graph) return std::nullopt;
    return ReceptiveField(std::move(*graph), axis_);
  }

  /// A map is what grows along just one axis as the picture does.
  void find_open_outputs(const Graph& graph, int length) {
    constexpr int most_tries = 16;
    const int step = std::lcm(alignment_, 32);
    std::optional<Graph> longer;
    for (modulus_ = step; !(longer = network_->graph_if_taken(strip_of(length + modulus_)));
         modulus_ += step) {
      if (modulus_ == most_tries * step) fail("the model takes too few sizes to run in tiles");
    }
    for (auto other = longer.value().outputs.begin(); const GraphOutput& output : graph.outputs) {
      const Dims& grown = (other++)->dims;
      const auto [own, theirs] = std::ranges::mismatch(output.dims, grown);
      if (own == output.dims.end() || theirs == grown.end() || *theirs < *own ||
          !std::equal(own + 1, output.dims.end(), theirs + 1, grown.end()))
        refuse_as_no_map(output);
      plain_.outputs.push_back({static_cast<int>(own - output.dims.begin()),
                                MapScale::reduced(*theirs - *own, modulus_)});
    }
  }

  void find_fixed_outputs(const Graph& graph, const ReceptiveField& field) {
    const ReceptiveField across(graph, other_than(axis_));
    for (std::size_t output = 0; output < graph.outputs.size(); ++output) {
      const std::optional<OutputAxis> own = field.axis_of(output);
      const std::optional<OutputAxis> other = across.axis_of(output);
      // Past an obstacle, scales are guesses, and a table of boxes or tokens may pass for a map.
      const bool is_sure = field.obstacle().empty() && across.obstacle().empty();
      if (!own || !other ||
          (!is_sure && (own->scale != other->scale || 2 * own->scale.per > fixed_)))
        refuse_as_no_map(graph.outputs[output]);
      plain_.outputs.push_back(*own);
    }
  }

  /// The lines of a tile that it cannot answer for.
  [[nodiscard]] int overlap_of(const ReceptiveField& field, const std::vector<Margins>& margins,
                               int tile) const {
    int overlap = 0;
    for (std::size_t output = 0; output < margins.size(); ++output) {
      const auto [lines, per] = plain_.outputs[output].scale;
      const int clean = field.lines_of(output) - margins[output].before - margins[output].after;
      overlap = std::max(overlap, tile - static_cast<int>(clean * per / lines));
    }
    return overlap;
  }

  [[nodiscard]] TileAxis laid(int tile, int step, int padded,
                              const std::vector<Margins>& margins = {}) const {
    TileAxis axis = plain_;
    axis.tile = tile;
    axis.origins = origins_up_to(padded - tile, step);
    std::ranges::transform(margins, axis.skipped.begin(), &Margins::before);
    return axis;
  }

  [[nodiscard]] std::optional<TileAxis> cut_fixed(std::string& cause) const {
    const ReceptiveField field = field_at(fixed_).value();
    cause = field.obstacle();
    if (!cause.empty()) return std::nullopt;
    cause = "its receptive field leaves too little of its fixed size";
    const auto margins = field.margins();
    if (!margins) return std::nullopt;
    const int step = (fixed_ - overlap_of(field, *margins, fixed_)) / alignment_ * alignment_;
    if (8 * step < fixed_) return std::nullopt;
    return laid(fixed_, step, length_like(fixed_, alignment_, plain_.picture), *margins);
  }

  [[nodiscard]] std::optional<TileAxis> cut_open(int side, std::string& cause) const {
    const int padded = plain_.tile;
    for (int least = shortest_strip; least <= longest_strip; least *= 2) {
      const int length = length_like(padded, modulus_, least);
      const std::optional<ReceptiveField> field = field_at(length);
      if (!field) break;
      cause = field->obstacle();
      if (!cause.empty()) return std::nullopt;
      const auto margins = field->margins();
      if (!margins) continue;
      cause = "what it computes depends on the picture's size";
      if (follows_shorter_side()) return std::nullopt;
      // A network that pads its own input has a longer period than its strides show.
      const int overlap = overlap_of(*field, *margins, length);
      for (int period = std::lcm(alignment_, field->period()), tries = 8; tries-- > 0;
           period *= 2) {
        if (period > std::max({side, modulus_, 128})) break;
        if (auto axis = proven_cut(side, period, overlap, *margins)) return axis;
      }
      return std::nullopt;
    }
    cause = "no bound on its receptive field was found";
    return std::nullopt;
  }

  /// A constant that is worked out from a picture's shorter side does not show on narrow strips.
  [[nodiscard]] bool follows_shorter_side() const {
    if (broad_ == 0) return false;
    std::vector<ReceptiveField> fields;
    const int length = length_like(plain_.tile, modulus_, shortest_strip / 2);
    for (const int more : {0, modulus_}) {
      Extent size{broad_, broad_};
      along(axis_, size) = length + more;
      if (auto graph = network_->graph_if_taken(size))
        fields.emplace_back(std::move(*graph), axis_);
    }
    return fields.size() == 2 && !fields.front().has_settings_of(fields.back());
  }

  [[nodiscard]] std::optional<TileAxis> proven_cut(int side, int period, int overlap,
                                                   const std::vector<Margins>& margins) const {
    const int padded = plain_.tile;
    const int core = std::max(padded - overlap, 1);
    const int count = divide_up(core, std::max(side / period, 1) * period);
    if (count == 1) return plain_;
    const int step = round_up(divide_up(core, count), period);
    const int tile = length_like(padded, period, taken_from(step + overlap));
    if (tile >= padded) return plain_;
    const std::optional<ReceptiveField> field = field_at(tile);
    if (!field) return std::nullopt;
    // Even a strip of the whole length may be past the limits. One of fewer tiles then stands in.
    for (int fewer = 0; padded - fewer * step > tile; fewer += divide_up(count - fewer, 2)) {
      if (const std::optional<ReceptiveField> whole = field_at(padded - fewer * step)) {
        if (!agrees(*field, *whole, laid(tile, step, padded - fewer * step, margins))) break;
        return laid(tile, step, padded, margins);
      }
    }
    return std::nullopt;
  }

  /// Whether every line that is kept of every tile is computed as the whole picture's is.
  [[nodiscard]] bool agrees(const ReceptiveField& field, const ReceptiveField& whole,
                            const TileAxis& axis) const {
    for (std::size_t tile = 0; tile < axis.origins.size(); ++tile) {
      const auto agreement = field.agreement(whole, axis.origins[tile]);
      for (std::size_t output = 0; output < agreement.size(); ++output) {
        const std::vector<bool>& lines = agreement[output];
        const auto count = static_cast<int>(lines.size());
        const auto [first, end] = axis.kept(tile, output, count);
        if (field.axis_of(output) != plain_.outputs[output] || end > count ||
            whole.lines_of(output) != count + axis.outputs[output].scale.of(axis.origins.back()) ||
            std::count(lines.begin() + first, lines.begin() + end, false) > 0)
          return false;
      }
    }
    return true;
  }

  [[nodiscard]] TileAxis blended(int side, const std::string& cause) const {
    const int tile = fixed_ > 0 ? fixed_ : taken_from(round_up(side, alignment_));
    if (fixed_ == 0 && tile >= plain_.picture) return plain_;
    // Unpadded convolutions answer for less than their input.
    const Graph graph = network_->graph_if_taken(strip_of(tile)).value();
    int covered = tile;
    for (auto port = graph.outputs.begin(); const auto& [axis, scale] : plain_.outputs)
      covered = std::min<int>(covered, (port++)->dims[axis] * scale.per / scale.lines);
    const int step = std::max(covered * 3 / 4 / alignment_, 1) * alignment_;
    if (step > covered) fail("tiles of {} pixels are too small for the model to join", tile);
    TileAxis axis = laid(tile, step, length_like(tile, alignment_, plain_.picture));
    axis.cause_of_blending = cause;
    return axis;
  }

  const Resizable* network_;
  MapAxis axis_;
  Extent strip_;
  int fixed_;
  int broad_ = 0;      ///< A greater breadth than the strip's, unless that is fixed.
  int alignment_ = 1;  ///< Of the tiles' origins.
  int modulus_ = 1;    ///< A size that the model takes is still one with this added.
  TileAxis plain_;     ///< In one piece.
};

std::vector<TensorInfo> wanted_outputs(const Model& model, const std::set<std::string>& only) {
  std::vector<TensorInfo> outputs = model.outputs();
  std::vector<std::string> names(outputs.size());
  std::ranges::transform(outputs, names.begin(), &TensorInfo::name);
  for (const std::string& name : only) {
    if (std::ranges::count(names, name) == 0)
      fail("the model has no output '{}'. It has {}", name, fmt::join(names, ", "));
  }
  std::erase_if(outputs, [&](const TensorInfo& output) {
    return !only.empty() && !only.contains(output.name);
  });
  return outputs;
}

TileLayout plain_layout(const Model& sized, const std::set<std::string>& only) {
  const auto [channels, height, width] = sized.input_shape();
  return {sized, wanted_outputs(sized, only), {}, {height, height}, {width, width}};
}

std::array<TileAxis, 2> cut_axes(const Resizable& network, const TileOptions& options) {
  const Extent strip = network.taken_from({strip_breadth, strip_breadth});
  wanted_outputs(network.model_at(strip), options.only);
  AxisCutter rows(network, MapAxis::rows, strip);
  AxisCutter columns(network, MapAxis::columns, strip);
  const Graph graph = network.graph_if_taken(strip).value();
  for (std::size_t output = 0; output < graph.outputs.size(); ++output) {
    const int axis = rows.whole().outputs[output].axis;
    const GraphOutput& port = graph.outputs[output];
    const bool images_lie_whole =
        port.batch_axis <= 0 &&
        (port.batch_run == 0 || std::cmp_equal(port.batch_run, graph.shape_of(port.value).size()));
    if (columns.whole().outputs[output].axis != axis + 1 || port.batch_axis == axis ||
        !images_lie_whole)
      refuse_as_no_map(port);
  }
  if (options.side == 0) return {rows.whole(), columns.whole()};
  rows.follow(columns);
  columns.follow(rows);
  return {rows.cut(options.side), columns.cut(options.side)};
}

/// The model has been seen to take smaller sizes with the same remainders.
Model model_for_tile(const Resizable& network, Extent tile) try {
  return network.model_at(tile);
} catch (const InputError& error) {
  if (tile.height < network.picture.height || tile.width < network.picture.width)
    fail("tiles {} wide and {} high are too large: {}", tile.width, tile.height, error.what());
  fail(Missing::tiles, "a picture {} wide and {} high is too large to run whole: {}",
       network.picture.width, network.picture.height, error.what());
}

TileLayout layout_of(const Resizable& network, const std::array<TileAxis, 2>& axes,
                     const TileOptions& options) {
  const auto& [rows, columns] = axes;
  const Extent tile{rows.tile, columns.tile};
  TileLayout layout = plain_layout(model_for_tile(network, tile), options.only);
  if (tile == network.picture && rows.padded() == rows.tile && columns.padded() == columns.tile)
    return layout;
  layout.pictures = network.pictures;
  layout.rows = rows;
  layout.columns = columns;
  for (const TileAxis& axis : axes) {
    for (auto output = layout.outputs.begin(); const auto& [index, scale] : axis.outputs) {
      int& lines = output->shape[index];
      lines += scale.of(axis.origins.back()) - scale.of(axis.padded() - axis.picture);
      if (lines < 1) fail("the picture is too small to leave anything of '{}'", output->name);
      (output++)->batch_run = 0;
    }
  }
  return layout;
}

}  // namespace

std::pair<int, int> TileAxis::kept(std::size_t index, std::size_t output, int lines) const {
  const MapScale scale = outputs[output].scale;
  const auto start_of = [&](std::size_t own) {
    if (own == 0) return 0;
    const int shared = lines - scale.of(origins[own] - origins[own - 1]);
    return scale.of(origins[own]) + (cause_of_blending.empty() ? skipped[output] : shared / 2);
  };
  const int start = scale.of(origins[index]);
  return {start_of(index) - start,
          index + 1 == origins.size() ? lines : start_of(index + 1) - start};
}

TileLayout lay_tiles(const Model& model, const NamedTensors& inputs, const TileOptions& options) {
  if (options.side < 0) fail("a tile cannot have a side of {}", options.side);
  if (options.side > 0) {
    const Resizable network(model, inputs, options.only);
    return layout_of(network, cut_axes(network, options), options);
  }
  std::optional<InputError> refusal;
  try {
    return plain_layout(model.sized_for(inputs), options.only);
  } catch (const InputError& error) {
    if (!model.has_open_sizes()) throw;
    refusal = error;
  }
  std::optional<Resizable> network;
  std::array<TileAxis, 2> axes;
  try {
    network.emplace(model, inputs, options.only);
    axes = cut_axes(*network, options);
  } catch (const InputError&) {
    throw InputError(*refusal);  // Neither padding nor tiles can help.
  }
  const Extent padded{axes[0].tile, axes[1].tile};
  const bool fits = padded.height >= axes[0].picture && padded.width >= axes[1].picture;
  if (!fits || (!options.pad && network->graph_if_taken(padded))) throw InputError(*refusal);
  return layout_of(*network, axes, options);
}

}  // namespace cnn
