#include "graph/layer_reach.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <set>

#include "core/hash.hpp"
#include "core/overloaded.hpp"

namespace cnn {
namespace {

template <class... Numbers>
std::size_t marked(std::size_t mark, Numbers... numbers) {
  const std::array<std::uint64_t, sizeof...(Numbers) + 1> words{
      mark, std::bit_cast<std::uint64_t>(static_cast<double>(numbers))...};
  return hash_of({reinterpret_cast<const char*>(words.data()), sizeof words});
}

std::size_t mark_of_values(const Parameters& values) {
  if (!values) return 0;
  return hash_of({reinterpret_cast<const char*>(values->data()), sizeof(float) * values->size()});
}

/// A model may work any of these out from its input's size.
std::size_t mark_of_settings(const auto& operation) {
  std::size_t mark = 0;
  if constexpr (requires { operation.weights; }) mark = mark_of_values(operation.weights);
  if constexpr (requires { operation.bias; }) mark = marked(mark) ^ mark_of_values(operation.bias);
  if constexpr (requires { operation.kind; }) mark = marked(mark, static_cast<int>(operation.kind));
  if constexpr (requires { operation.parameter; }) mark = marked(mark, operation.parameter);
  if constexpr (requires { operation.epsilon; }) mark = marked(mark, operation.epsilon);
  if constexpr (requires { operation.added_deviation; })
    mark = marked(mark, operation.least_deviation, operation.added_deviation);
  if constexpr (requires { operation.channels.size(); }) {
    for (const int channel : operation.channels) mark = marked(mark, channel);
  }
  return mark;
}

template <class Kind, class... Kinds>
concept one_of_kinds = (std::is_same_v<Kind, Kinds> || ...);

template <class Kind>
concept works_on_each_pixel =
    one_of_kinds<Kind, Activation, Arithmetic, Concat, Integral, LayerNorm, LocalResponseNorm, Pick,
                 Reduction, Select, Softmax>;

LayerReach far_reach(const char* what) { return {.obstacle = what}; }

LayerReach pixel_reach(std::span<const Shape> inputs, MapAxis axis, std::size_t mark) {
  std::vector<bool> repeated;
  for (const Shape& input : inputs) repeated.push_back(along(axis, input) == 1);
  return {.mark = mark, .add_terms = [repeated](int line, std::vector<LineTerm>& terms) {
            for (int input = 0; input < std::ssize(repeated); ++input)
              terms.push_back({input, repeated[input] ? 0 : line});
          }};
}

/// For a layer with a constant for each value of `shape`, in each of `constants`.
LayerReach constant_reach(std::span<const Shape> inputs, MapAxis axis, const Shape& shape,
                          const auto&... constants) {
  std::vector<std::size_t> marks(along(axis, shape));
  const std::size_t run = axis == MapAxis::rows ? shape.width : 1;
  for (const auto& values : {constants...}) {
    for (std::size_t at = 0; at < values->size(); ++at) {
      std::size_t& mark = marks[at / run % marks.size()];
      mark = marked(mark, (*values)[at]);
    }
  }
  if (marks.size() == 1) return pixel_reach(inputs, axis, marks.front());
  return {.add_terms = [marks, own = pixel_reach(inputs, axis, 0).add_terms](
                           int line, std::vector<LineTerm>& terms) {
    own(line, terms);
    terms.push_back({.mark = marks[line]});
  }};
}

LayerReach window_reach(const Window& window, int length, MapAxis axis, std::size_t mark) {
  const int taps = along(axis, window.size);
  const int stride = along(axis, window.stride);
  const int dilation = along(axis, window.dilation);
  const int before = axis == MapAxis::rows ? window.padding.top : window.padding.left;
  if (taps > 1 && taps >= length && before == 0) return far_reach("spans the whole map");
  return {
      .input_step = stride, .mark = mark, .add_terms = [=](int line, std::vector<LineTerm>& terms) {
        for (int tap = 0; tap < taps; ++tap) {
          const int read = line * stride + tap * dilation - before;
          terms.push_back({0, read >= 0 && read < length ? read : LineTerm::no_line});
        }
      }};
}

LayerReach pad_reach(const Pad& pad, int length, MapAxis axis) {
  const std::size_t side = axis == MapAxis::rows ? 1 : 2;
  const int before = pad.before.at(side);
  const int widest = std::max(before, pad.after.at(side));
  if (pad.mode == Pad::Mode::wrap && widest > 0) return far_reach("pads from the opposite edge");
  if (pad.mode == Pad::Mode::reflect && widest >= length) return far_reach("mirrors the whole map");
  return {.mark = marked(0, static_cast<int>(pad.mode), pad.value, pad.before[0]),
          .add_terms = [=, mode = pad.mode](int line, std::vector<LineTerm>& terms) {
            const int read = line - before;
            const int nearest = std::clamp(read, 0, length - 1);
            if (read != nearest && mode == Pad::Mode::constant) return terms.push_back({});
            terms.push_back({0, mode == Pad::Mode::reflect ? 2 * nearest - read : nearest});
          }};
}

LayerReach resample_reach(const Resample& resample, int length, MapAxis axis) {
  const bool down = axis == MapAxis::rows;
  const std::span starts(down ? resample.rows.starts : resample.columns.starts);
  const int taps = down ? resample.rows.taps : resample.columns.taps;
  const auto weights =
      std::span(*resample.weights).subspan(down ? 0 : resample.rows.weight_count());
  const auto lines = static_cast<int>(starts.size());
  const int first = lines / 4;
  // Each line of the middle half is held against the first of its phase, so that a drift adds up.
  const auto repeats_after = [&](int step) {
    const int advance = starts[first + step] - starts[first];
    for (int line = first + step; line < lines - first; ++line) {
      const int like = first + (line - first) % step;
      const auto are_same = [&](float a, float b) { return are_same_weights(a, b, starts[line]); };
      if (starts[line] != starts[like] + (line - first) / step * advance ||
          !std::ranges::equal(weights.subspan(line * taps, taps),
                              weights.subspan(like * taps, taps), are_same))
        return false;
    }
    return advance > 0;
  };
  int step = 1;
  while (step <= first && !repeats_after(step)) ++step;
  if (step > first) return far_reach("resizes by a ratio that depends on the whole map's size");
  const int advance = starts[first + step] - starts[first];
  for (int line = 0; line < lines; ++line) {
    if (2 * std::abs(starts[line] - starts[first] - (line - first) * advance / step) > length)
      return far_reach("moves pixels across the map");
  }
  return {.output_step = step,
          .input_step = advance,
          .add_terms = [=](int line, std::vector<LineTerm>& terms) {
            for (int tap = 0; tap < taps; ++tap) {
              terms.push_back(
                  {0, std::clamp(starts[line] + tap, 0, length - 1), weights[line * taps + tap]});
            }
          }};
}

/// A step through a flattened map, as channels, rows and columns.
using MapStep = std::array<int, 3>;

/// A loop's stride goes along just one of the three.
MapStep step_through(const Shape& map, int stride) {
  const auto pixels = static_cast<int>(map.pixels());
  if (stride % pixels == 0) return {stride / pixels, 0, 0};
  if (stride % map.width == 0) return {0, stride / map.width, 0};
  return {0, 0, stride};
}

/// The loops of a view, cut where one runs on from a row to the next, or from a channel.
std::vector<View::Axis> loops_through(const Shape& map, const View& view) {
  std::vector<View::Axis> loops;
  for (View::Axis loop : view.simplified().axes) {
    for (const int run : {static_cast<int>(map.pixels()), map.width}) {
      const int inner = loop.stride > 0 && run % loop.stride == 0 ? run / loop.stride : 1;
      if (inner == 1 || loop.size <= inner || loop.size % inner != 0) continue;
      loops.push_back({loop.size / inner, run});
      loop.size = inner;
    }
    loops.push_back(loop);
  }
  return loops;
}

/// The map that a flat copy of parts of a map holds. Its rows start with the longest loop down, and
/// its columns with the longest across, so any channels that come last count as columns.
std::optional<Shape> unflattened(const Shape& map, const View& view) {
  const std::vector<View::Axis> loops = loops_through(map, view);
  const auto longest = [&](std::size_t side) {
    return std::ranges::max_element(loops, {}, [&](const View::Axis& loop) {
      return step_through(map, loop.stride)[side] != 0 ? loop.size : 0;
    });
  };
  const auto rows = longest(1);
  const auto columns = longest(2);
  if (rows >= columns || step_through(map, rows->stride)[1] == 0) return std::nullopt;
  Shape shape;
  for (auto loop = loops.begin(); loop != loops.end(); ++loop) {
    int& side = loop < columns ? shape.height : shape.width;
    (loop < rows ? shape.channels : side) *= loop->size;
  }
  return shape;
}

/// Where a view starts in a map, if none of its loops then runs over the end of a row or a channel.
std::optional<MapStep> start_within(const Shape& map, int offset,
                                    const std::vector<std::vector<View::Axis>>& parts) {
  const auto pixels = static_cast<int>(map.pixels());
  const MapStep start{offset / pixels, offset % pixels / map.width, offset % map.width};
  MapStep least = start;
  MapStep most = start;
  for (const std::vector<View::Axis>& part : parts) {
    for (const auto [size, stride] : part) {
      for (std::size_t side = 0; const int step : step_through(map, stride))
        (step < 0 ? least : most)[side++] += (size - 1) * step;
    }
  }
  if (least[1] < 0 || least[2] < 0 || most[1] >= map.height || most[2] >= map.width) return {};
  return start;
}

std::set<int> repeated_lines(const std::set<int>& lines, int turns, int step) {
  std::set<int> all;
  for (const int line : lines) {
    for (int turn = 0; turn < turns; ++turn) all.insert(line + turn * step);
  }
  return all;
}

/// Crops, strided slices, and pixel shuffles both ways.
LayerReach rearrange_reach(const View& view, const Shape& from, const Shape& to, MapAxis axis) {
  constexpr const char* scattering = "moves pixels across the map";
  const auto parts = view.split(std::array{to.channels, to.height, to.width});
  const auto start = parts ? start_within(from, view.offset, *parts) : std::nullopt;
  if (!parts || !start) return far_reach(scattering);
  const std::size_t side = axis == MapAxis::rows ? 1 : 2;
  const std::size_t other_side = 3 - side;
  LayerReach reach{.mark = marked(0, (*start)[0], (*start)[other_side])};

  // The loops over the output's channels and its other side may gather a few lines into each.
  std::set gathered{(*start)[side]};
  std::vector<View::Axis> others = parts->front();
  std::ranges::copy((*parts)[other_side], std::back_inserter(others));
  for (const auto [size, stride] : others) {
    const MapStep step = step_through(from, stride);
    reach.mark = marked(reach.mark, size, step[0], step[1], step[2]);
    if (2 * (size - 1) * std::abs(step[side]) >= along(axis, from)) return far_reach(scattering);
    if (step[side] != 0) gathered = repeated_lines(gathered, size, step[side]);
  }
  const std::vector<View::Axis>& own = (*parts)[side];
  if (along(axis, from) > 1) {
    reach.input_step = own.empty() ? 0 : step_through(from, own.front().stride)[side];
    if (reach.input_step <= 0) return far_reach(scattering);
    reach.output_step = along(axis, to) / own.front().size;
  }
  reach.add_terms = [=](int line, std::vector<LineTerm>& terms) {
    MapStep moved{};
    for (auto loop = own.rbegin(); loop != own.rend(); line /= loop->size, ++loop) {
      for (std::size_t each = 0; const int step : step_through(from, loop->stride))
        moved[each++] += line % loop->size * step;
    }
    for (const int first : gathered)
      terms.push_back({0, first + moved[side], 1, marked(0, moved[0], moved[other_side])});
  };
  return reach;
}

LayerReach map_reach(const Layer& layer, std::span<const Shape> inputs, MapAxis axis) {
  const int length = along(axis, inputs.front());
  const auto is_one_pixel = [](const Shape& shape) { return shape.pixels() == 1; };
  return std::visit(
      Overloaded{
          [&](const Convolution& own) {
            if (own.pooled || !own.prologue.empty() || !own.epilogue.empty())
              return far_reach("is fused");
            return window_reach(own.window, length, axis, mark_of_settings(own));
          },
          [&](const Pooling& own) {
            return window_reach(own.window, length, axis, mark_of_settings(own));
          },
          [&](const Pad& own) { return pad_reach(own, length, axis); },
          [&](const Resample& own) { return resample_reach(own, length, axis); },
          [&](const Scale& own) {
            return constant_reach(inputs, axis, own.shape, own.weights, own.bias);
          },
          [&](const Literal& own) { return constant_reach({}, axis, own.shape, own.weights); },
          [&](const IntegerLiteral& own) {
            return constant_reach({}, axis, own.shape, own.values);
          },
          [&](const GroupNorm& /*norm*/) { return far_reach("normalises over all pixels"); },
          [&](const Attention& /*attention*/) { return far_reach("is attention"); },
          [&]<class Kind>(const Kind& own) {
            if (works_on_each_pixel<Kind> ||
                (is_one_pixel(layer.shape) && std::ranges::all_of(inputs, is_one_pixel)))
              return pixel_reach(inputs, axis, mark_of_settings(own));
            return far_reach("may read the whole map");
          }},
      layer.operation);
}

}  // namespace

bool are_same_weights(float one, float other, int line) {
  return std::abs(one - other) <= 0x1p-21F * static_cast<float>(std::max(line, 16));
}

LayerReach reach_of(const Graph& graph, const Layer& layer, std::span<const Shape> inputs,
                    MapAxis axis) {
  const auto shape_of = [&](ValueId value) { return graph.shape_of(value); };
  Shape shape = layer.shape;
  LayerReach reach;
  if (const auto* rearrange = std::get_if<Rearrange>(&layer.operation)) {
    if (shape.pixels() == 1 && inputs.front().pixels() > 1)
      shape = unflattened(inputs.front(), rearrange->view).value_or(shape);
    reach = rearrange_reach(rearrange->view, inputs.front(), shape, axis);
  } else if (std::holds_alternative<Activation>(layer.operation)) {
    shape = inputs.front();
    reach = map_reach(layer, inputs, axis);
  } else if (std::ranges::equal(inputs, layer.inputs, {}, {}, shape_of)) {
    reach = map_reach(layer, inputs, axis);
  } else {
    reach = far_reach("takes a whole map as one row");
  }
  reach.shape = shape;
  reach.mark = marked(reach.mark, layer.operation.index(), layer.clamp.low, layer.clamp.high,
                      shape.channels, along(other_than(axis), shape));
  return reach;
}

}  // namespace cnn
