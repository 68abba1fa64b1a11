#include "graph/view.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>

#include "core/fail.hpp"

namespace cnn {

std::optional<View> View::visiting(std::span<const int> indices) {
  const auto count = static_cast<int>(indices.size());
  View view{.offset = indices.front()};
  for (int inner = 1; inner < count; inner *= view.axes.front().size) {
    Axis axis{1, indices[inner] - view.offset};
    while (axis.size * inner < count &&
           indices[axis.size * inner] - indices[(axis.size - 1) * inner] == axis.stride) {
      ++axis.size;
    }
    if (count % (axis.size * inner) != 0) return std::nullopt;
    view.axes.insert(view.axes.begin(), axis);
  }
  for (int step = 0; step < count; ++step) {
    if (view.index_at(step) != indices[step]) return std::nullopt;
  }
  return view;
}

int View::index_at(int step) const {
  int index = offset;
  for (std::size_t axis = axes.size(); axis-- > 0;) {
    index += step % axes[axis].size * axes[axis].stride;
    step /= axes[axis].size;
  }
  return index;
}

View View::simplified() const {
  View simple{.offset = offset};
  simple.axes.reserve(axes.size());
  for (const Axis& axis : axes) {
    if (axis.size == 1) continue;
    if (!simple.axes.empty() &&
        simple.axes.back().stride == std::int64_t{axis.stride} * axis.size) {
      simple.axes.back() = {simple.axes.back().size * axis.size, axis.stride};
    } else {
      simple.axes.push_back(axis);
    }
  }
  return simple;
}

std::optional<std::vector<std::vector<View::Axis>>> View::split(std::span<const int> sizes) const {
  std::vector<std::vector<Axis>> parts(sizes.size());
  if (std::ranges::count(sizes, 0) != 0) {
    std::ranges::transform(sizes, parts.begin(), [](int size) { return std::vector{Axis{size}}; });
    return parts;
  }
  std::vector<Axis> rest = simplified().axes;
  for (std::size_t part = sizes.size(); part-- > 0;) {
    for (int wanted = sizes[part]; wanted > 1;) {
      const Axis inner = rest.back();
      const int taken = std::min(wanted, inner.size);
      if (std::max(wanted, inner.size) % taken != 0) return std::nullopt;
      parts[part].insert(parts[part].begin(), {taken, inner.stride});
      rest.pop_back();
      if (taken < inner.size) rest.push_back({inner.size / taken, inner.stride * taken});
      wanted /= taken;
    }
  }
  return parts;
}

bool View::covers(std::size_t size) const {
  View sorted = *this;
  std::ranges::sort(sorted.axes, std::greater{}, &Axis::stride);
  return sorted.simplified() == whole(size);
}

std::optional<View> View::after(const View& inner) const {
  const std::vector<Axis> digits = inner.simplified().axes;
  View view{.offset = inner.index_at(offset)};
  std::vector<std::int64_t> reached(digits.size());  // No loop of `inner` may carry into the next.
  for (auto [size, stride] : simplified().axes) {
    if (stride == 0) {
      view.axes.push_back({size, 0});
      continue;
    }
    const auto end = std::ssize(view.axes);
    std::int64_t distance = stride;
    for (std::size_t digit = digits.size(); digit-- > 0 && size > 1;) {
      const auto [radix, inner_stride] = digits[digit];
      if (distance % radix == 0) {
        distance /= radix;
        continue;
      }
      const bool ends_here = distance * (size - 1) < radix;
      const auto turns = static_cast<int>(ends_here ? size : radix / distance);
      if (distance < 0 || (!ends_here && (radix % distance != 0 || size % turns != 0))) return {};
      view.axes.insert(view.axes.begin() + end, {turns, static_cast<int>(distance) * inner_stride});
      reached[digit] += distance * (turns - 1);
      size /= turns;
      distance = 1;
    }
    if (size > 1) return {};
  }
  for (int rest = offset, digit = static_cast<int>(digits.size()); digit-- > 0;) {
    if (reached[digit] + rest % digits[digit].size >= digits[digit].size) return {};
    rest /= digits[digit].size;
  }
  return view.simplified();
}

std::optional<View> View::through(const View& inner) const {
  std::size_t steps = 1;
  for (const Axis& axis : inner.axes) steps *= axis.size;
  return covers(steps) ? after(inner) : std::nullopt;
}

bool View::starts_vectors(int pixels, int multiple) const {
  const std::int64_t period = std::int64_t{pixels} * multiple;
  std::int64_t first = offset % period;
  std::int64_t last = first;
  for (const auto [size, stride] : axes) {
    if (stride % period != 0) (stride < 0 ? first : last) += std::int64_t{size - 1} * stride;
  }
  return first >= 0 && last < pixels;
}

void View::check(std::size_t steps, std::size_t limit) const {
  double count = 1;
  double first = offset;
  double last = offset;
  for (const auto [size, stride] : axes) {
    if (size < 1) fail("its sizes must be positive");
    count *= size;
    (stride < 0 ? first : last) += (size - 1.0) * stride;
  }
  if (count != static_cast<double>(steps)) fail("its sizes make {} values, not {}", count, steps);
  if (first < 0 || last >= static_cast<double>(limit)) {
    fail("it reads values {} to {} of an input that has {}", first, last, limit);
  }
}

}  // namespace cnn
