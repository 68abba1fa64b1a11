#include "api/tile_cutter.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "graph/model_data.hpp"

namespace cnn {
namespace {

constexpr int shortest_strip = 512;  ///< Its deepest maps must still show a pattern.
constexpr int longest_strip = 4096;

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

}  // namespace

void refuse_as_no_map(const GraphOutput& output) {
  fail("the output '{}' is [{}], and no map of the picture, so it cannot be joined from tiles",
       output.name, fmt::join(output.dims, ", "));
}

AxisCutter::AxisCutter(const ResizableModel& network, MapAxis axis, Extent strip)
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

void AxisCutter::follow(const AxisCutter& other) {
  const MapAxis across = other_than(axis_);
  if (other.fixed_ > 0) return;
  const int padded = other.plain_.tile;
  const int breadth = std::min(padded, length_like(padded, other.modulus_, strip_breadth));
  along(across, strip_) = other.taken_from(breadth);
  broad_ = other.taken_from(length_like(padded, other.modulus_, shortest_strip));
}

TileAxis AxisCutter::cut(int side) const {
  if (plain_.picture <= (fixed_ > 0 ? fixed_ : side)) return plain_;
  std::string cause;
  const std::optional<TileAxis> exact = fixed_ > 0 ? cut_fixed(cause) : cut_open(side, cause);
  return exact ? *exact : blended(side, cause);
}

Extent AxisCutter::strip_of(int length) const {
  Extent size = strip_;
  along(axis_, size) = length;
  return size;
}

int AxisCutter::taken_from(int length) const {
  return along(axis_, network_->taken_from(strip_of(length)));
}

std::optional<ReceptiveField> AxisCutter::field_at(int length) const {
  std::optional<Graph> graph = network_->graph_if_taken(strip_of(length));
  if (!graph) return std::nullopt;
  return ReceptiveField(std::move(*graph), axis_);
}

void AxisCutter::find_open_outputs(const Graph& graph, int length) {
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
    plain_.outputs.push_back(
        {static_cast<int>(own - output.dims.begin()), MapScale::reduced(*theirs - *own, modulus_)});
  }
}

void AxisCutter::find_fixed_outputs(const Graph& graph, const ReceptiveField& field) {
  const ReceptiveField across(graph, other_than(axis_));
  for (std::size_t output = 0; output < graph.outputs.size(); ++output) {
    const std::optional<OutputAxis> own = field.axis_of(output);
    const std::optional<OutputAxis> other = across.axis_of(output);
    // Past an obstacle, scales are guesses, and a table of boxes or tokens may pass for a map.
    const bool is_sure = field.obstacle().empty() && across.obstacle().empty();
    if (!own || !other || (!is_sure && (own->scale != other->scale || 2 * own->scale.per > fixed_)))
      refuse_as_no_map(graph.outputs[output]);
    plain_.outputs.push_back(*own);
  }
}

int AxisCutter::overlap_of(const ReceptiveField& field, const std::vector<Margins>& margins,
                           int tile) const {
  int overlap = 0;
  for (std::size_t output = 0; output < margins.size(); ++output) {
    const auto [lines, per] = plain_.outputs[output].scale;
    const int clean = field.lines_of(output) - margins[output].before - margins[output].after;
    overlap = std::max(overlap, tile - static_cast<int>(clean * per / lines));
  }
  return overlap;
}

TileAxis AxisCutter::laid(int tile, int step, int padded,
                          const std::vector<Margins>& margins) const {
  TileAxis axis = plain_;
  axis.tile = tile;
  axis.origins = origins_up_to(padded - tile, step);
  std::ranges::transform(margins, axis.skipped.begin(), &Margins::before);
  return axis;
}

std::optional<TileAxis> AxisCutter::cut_fixed(std::string& cause) const {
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

std::optional<TileAxis> AxisCutter::cut_open(int side, std::string& cause) const {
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
    for (int period = std::lcm(alignment_, field->period()), tries = 8; tries-- > 0; period *= 2) {
      if (period > std::max({side, modulus_, 128})) break;
      if (auto axis = proven_cut(side, period, overlap, *margins)) return axis;
    }
    return std::nullopt;
  }
  cause = "no bound on its receptive field was found";
  return std::nullopt;
}

bool AxisCutter::follows_shorter_side() const {
  if (broad_ == 0) return false;
  std::vector<ReceptiveField> fields;
  const int length = length_like(plain_.tile, modulus_, shortest_strip / 2);
  for (const int more : {0, modulus_}) {
    Extent size{broad_, broad_};
    along(axis_, size) = length + more;
    if (auto graph = network_->graph_if_taken(size)) fields.emplace_back(std::move(*graph), axis_);
  }
  return fields.size() == 2 && !fields.front().has_settings_of(fields.back());
}

std::optional<TileAxis> AxisCutter::proven_cut(int side, int period, int overlap,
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

bool AxisCutter::agrees(const ReceptiveField& field, const ReceptiveField& whole,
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

TileAxis AxisCutter::blended(int side, const std::string& cause) const {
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

}  // namespace cnn
