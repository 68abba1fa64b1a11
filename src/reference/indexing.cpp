#include "reference/indexing.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "graph/elementwise.hpp"

namespace cnn::reference {
namespace {

constexpr double stopped = std::numeric_limits<double>::quiet_NaN();

double flat_at(const Maps& maps, int image, int index) {
  return maps.values[image * maps.shape.size() + index];
}

std::optional<int> place_at(const Indexing& places, const Maps& indices, int image, int step) {
  int place = places.start.index_at(step);
  for (int at = places.indices.index_at(step); const auto [size, stride] : places.axes) {
    const double index = flat_at(indices, image, at);
    if (std::isnan(index) || index < -size || index >= size) return {};
    place += static_cast<int>(index < 0 ? index + size : index) * stride;
    at += places.next_index;
  }
  return place;
}

double joined(Join join, double left, double right, bool wraps) {
  if (join == Join::replace) return right;
  constexpr std::array reals{Arithmetic::Kind::add, Arithmetic::Kind::multiply,
                             Arithmetic::Kind::max, Arithmetic::Kind::min};
  if (!wraps || join > Join::multiply)
    return evaluate(Arithmetic{reals.at(static_cast<std::size_t>(join))}, left, right);
  return evaluate(
      Integral{join == Join::add ? Integral::Kind::add : Integral::Kind::multiply, false}, left,
      right);
}

struct Box {
  std::array<double, 2> low{};
  std::array<double, 2> high{};
  double label = 0;

  [[nodiscard]] double area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
};

Box box_of(const Suppression& suppression, Inputs inputs, int image, int y, int candidate) {
  const int count = inputs[0].shape.channels;
  const int number = candidate % count;
  const int own_class = candidate / count;
  Box box{.label = inputs.size() > 2 ? inputs[2].at(image, number, y, 0) : own_class};
  for (const int axis : {0, 1}) {
    const double first = inputs[0].at(image, number, y, axis);
    const double second = inputs[0].at(image, number, y, axis + 2);
    box.low.at(axis) = suppression.centred ? first - second / 2 : std::min(first, second);
    box.high.at(axis) = suppression.centred ? first + second / 2 : std::max(first, second);
  }
  return box;
}

bool overlap_too_much(const Box& one, const Box& other, float most) {
  double common = one.label == other.label ? 1 : 0;
  for (const int axis : {0, 1}) {
    common *= std::max(std::min(one.high.at(axis), other.high.at(axis)) -
                           std::max(one.low.at(axis), other.low.at(axis)),
                       0.0);
  }
  // In float32, as the threshold is: that decides which ratios are ties.
  return common > 0 && static_cast<float>(common / (one.area() + other.area() - common)) > most;
}

struct Tap {
  int place = 0;
  double weight = 0;
};

/// Keys' cubic, with a = -3/4.
double cubic_weight(double distance) {
  constexpr double a = -0.75;
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return a * (((distance - 5) * distance + 8) * distance - 4);
}

/// Along one axis, without those that read zeros.
std::vector<Tap> taps_at(const Sampling& sampling, double at, int size) {
  using Unit = Sampling::Unit;
  if (sampling.unit == Unit::centres) at = (at + 1) / 2 * (size - 1);
  if (sampling.unit == Unit::edges) at = ((at + 1) * size - 1) / 2;
  at = std::clamp(at, -0x1p30, 0x1p30);
  const int count = 1 << static_cast<int>(sampling.filter);
  const int first = count == 1 ? static_cast<int>(std::rint(at))
                               : static_cast<int>(std::floor(at)) + 1 - count / 2;
  std::vector<Tap> taps;
  for (int place = first; place < first + count; ++place) {
    const double distance = std::abs(at - place);
    Tap tap{place, count == 1 ? 1 : 1 - distance};
    if (count == 4) tap.weight = cubic_weight(distance);
    if (sampling.outside == Sampling::Outside::reflection) {
      const int turn = sampling.unit == Unit::centres ? 2 * size - 2 : 2 * size - 1;
      const int period = std::max(sampling.unit == Unit::centres ? turn : turn + 1, 1);
      tap.place = (place % period + period) % period;
      if (tap.place >= size) tap.place = turn - tap.place;
    }
    if (sampling.outside == Sampling::Outside::border) tap.place = std::clamp(place, 0, size - 1);
    if (tap.place >= 0 && tap.place < size) taps.push_back(tap);
  }
  return taps;
}

/// A bin's samples along one axis.
struct Samples {
  double count = 0;
  std::vector<double> inside;  ///< Where those lie that are within a pixel of the map.
};

Samples samples_of(const RegionPooling& pooling, double low, double high, int bin, int bins,
                   int size) {
  const double extent = (high - low) * pooling.scale;
  const double span = (pooling.half_pixel ? extent : std::max(extent, 1.0)) / bins;
  const double start = low * pooling.scale - (pooling.half_pixel ? 0.5 : 0) + bin * span;
  Samples samples{pooling.samples > 0 ? pooling.samples
                                      : std::max(std::ceil(static_cast<float>(span)), 0.F)};
  const double gap = span / samples.count;
  const double skipped =
      pooling.samples > 0 ? 0 : std::max(std::floor((-1 - start) / gap) - 1, 0.0);
  for (int next = 0; next < pooling.samples + 2 * size + 8 && skipped + next < samples.count;
       ++next) {
    const double at = start + (skipped + next + 0.5) * gap;
    if (at >= -1 && at <= size) samples.inside.push_back(std::clamp(at, 0.0, size - 1.0));
  }
  return samples;
}

/// Calls `visit` with each weighted pixel that makes up the value at a point.
void for_each_term(const Sampling& sampling, const Maps& map, int image, int channel, double y,
                   double x, const std::function<void(double)>& visit) {
  const std::vector<Tap> columns = taps_at(sampling, x, map.shape.width);
  for (const Tap& row : taps_at(sampling, y, map.shape.height)) {
    for (const Tap& column : columns)
      visit(row.weight * column.weight * map.at(image, channel, row.place, column.place));
  }
}

}  // namespace

Maps by_places(const Gather& gather, Inputs inputs, const Shape& shape) {
  return generate(inputs[0].images, shape, [&](int image, int channel, int y, int x) -> double {
    const int step = (channel * shape.height + y) * shape.width + x;
    const std::optional<int> place = place_at(gather.places, inputs[0], image, step);
    if (!place) return stopped;
    return gather.table > 0 ? (*gather.weights)[*place] : flat_at(inputs[1], image, *place);
  });
}

Maps by_places(const Scatter& scatter, Inputs inputs, const Shape& shape) {
  Maps output = inputs[1];
  for (int image = 0; image < output.images; ++image) {
    const auto own = std::span(output.values).subspan(image * shape.size(), shape.size());
    for (int step = 0; step < scatter.count; ++step) {
      if (scatter.skips &&
          flat_at(inputs[0], image, scatter.places.indices.index_at(step)) == -0x1p31)
        continue;
      const std::optional<int> place = place_at(scatter.places, inputs[0], image, step);
      if (!place) {
        std::ranges::fill(own, stopped);
        break;
      }
      own[*place] =
          joined(scatter.join, own[*place],
                 flat_at(inputs[2], image, scatter.updates.index_at(step)), !scatter.checked);
    }
  }
  return output;
}

Maps by_places(const TopK& top, Inputs inputs, const Shape& shape) {
  return map_rows(inputs[0], shape, [&](const Row& row) {
    std::vector<int> order(row.size());
    std::iota(order.begin(), order.end(), 0);
    if (top.floor) std::erase_if(order, [&](int at) { return !(row[at] > *top.floor); });
    std::ranges::stable_sort(order, [&](int one, int other) {
      return top.largest ? is_smaller(row[other], row[one]) : is_smaller(row[one], row[other]);
    });
    order.resize(top.count, -1);
    return Row(order.begin(), order.end());
  });
}

Maps by_places(const Suppression& suppression, Inputs inputs, const Shape& shape) {
  Maps output = generate(inputs[0].images, shape, [](auto... /*place*/) { return -1; });
  Maps{output.images, {1, shape.height, shape.width}}.for_each([&](int image, int, int y, int x) {
    std::vector<Box> kept;
    for (int at = 0; at < inputs[1].shape.channels && std::ssize(kept) < shape.channels; ++at) {
      const double candidate = inputs[1].at(image, at, y, x);
      if (!(held_as_integer(candidate, true) >= 0)) break;
      const Box box = box_of(suppression, inputs, image, y, static_cast<int>(candidate));
      const auto hides = [&](const Box& other) {
        return overlap_too_much(box, other, suppression.overlap);
      };
      if (std::ranges::any_of(kept, hides)) continue;
      output.values[output.index(image, static_cast<int>(kept.size()), y, x)] = candidate;
      kept.push_back(box);
    }
  });
  return output;
}

Maps by_places(const Scan& scan, Inputs inputs, const Shape& shape) {
  return map_rows(inputs[0], shape, [&](Row row) {
    std::partial_sum(row.begin(), row.end(), row.begin(), [&](double total, double value) {
      return joined(scan.join, total, value, !scan.checked);
    });
    if (scan.span == Scan::Span::whole) return Row{row.back()};
    if (scan.span == Scan::Span::exclusive) {
      row.pop_back();
      row.insert(row.begin(), scan.join == Join::add ? 0 : 1);
    }
    return row;
  });
}

Maps by_places(const Locate& /*locate*/, Inputs inputs, const Shape& shape) {
  return map_rows(inputs[0], shape, [](const Row& counts) {
    Row places(counts.size());
    for (std::size_t channel = 0, found = 0; channel < counts.size(); ++channel) {
      while (found < places.size() && static_cast<double>(found) < counts[channel])
        places[found++] = static_cast<double>(channel);
    }
    return places;
  });
}

Maps by_places(const Sampling& sampling, Inputs inputs, const Shape& shape) {
  const int depth = 2 * shape.channels / inputs[1].shape.channels;
  return generate(inputs[0].images, shape, [&](int image, int channel, int y, int x) {
    const double across = inputs[1].at(image, channel / depth * 2, y, x);
    const double down = inputs[1].at(image, channel / depth * 2 + 1, y, x);
    if (std::isnan(across) || std::isnan(down)) return stopped;
    double sum = 0;
    for_each_term(sampling, inputs[0], image, channel, down, across,
                  [&](double term) { sum += term; });
    return sum;
  });
}

Maps by_places(const RegionPooling& pooling, Inputs inputs, const Shape& shape) {
  const Maps& maps = inputs[0];
  const auto [rows, columns] = pooling.bins;
  return generate(maps.images, shape, [&](int image, int channel, int region, int bin) {
    const auto side = [&](int number) { return inputs[1].at(image, region, 0, number); };
    const double map = inputs[2].at(image, region, 0, 0);
    if (map < 0 || map >= pooling.maps ||
        !std::isfinite(map + side(0) + side(1) + side(2) + side(3)))
      return stopped;
    const Samples down =
        samples_of(pooling, side(1), side(3), bin / columns, rows, maps.shape.height);
    const Samples across =
        samples_of(pooling, side(0), side(2), bin % columns, columns, maps.shape.width);
    const double count = std::max(down.count * across.count, 1.0);
    const bool all_inside = static_cast<double>(down.inside.size() * across.inside.size()) == count;
    double result = pooling.max && all_inside ? -std::numeric_limits<double>::infinity() : 0;
    const auto take = [&](double term) {
      result = joined(pooling.max ? Join::max : Join::add, result, term, false);
    };
    for (const double y : down.inside) {
      for (const double x : across.inside) {
        for_each_term({.outside = Sampling::Outside::border}, maps, image,
                      static_cast<int>(map) * shape.channels + channel, y, x, take);
      }
    }
    return pooling.max ? result : result / count;
  });
}

}  // namespace cnn::reference
