#include "ops/base/sizes.hpp"

#include <fmt/ranges.h>

#include <bit>
#include <charconv>

#include "core/arithmetic.hpp"
#include "ops/base/source.hpp"

namespace cnn {
namespace {

constexpr char open_mark = '\a';  // No kernel has one.
/// A view has fewer loops at sizes that let some merge, and its code must not show that.
constexpr std::size_t open_view_loops = 6;

/// Returns the table, which is never empty.
std::vector<std::int32_t> with_table(ProgramText& source) {
  if (source.text().find(open_mark) == std::string::npos) return {0};
  std::string text = source.text();
  std::vector<std::int32_t> table = take_sizes(text);
  source = fmt::format("#define OPEN_SIZES {}\n", table.size()) + text;
  return table;
}

}  // namespace

std::string Sizes::number(int value, Open from) const {
  return open_ >= from ? open_mark + literal(value) : literal(value);
}

std::string Sizes::of(int value) const { return number(value, Open::maps); }

std::string Sizes::of_channels(int count) const { return number(count, Open::shapes); }

std::string Sizes::of(float value) const {
  if (open_ != Open::everything) return literal(value);
  return fmt::format("as_float({})", of(std::bit_cast<int>(value)));
}

std::string Sizes::of(const Tensor& tensor) const { return tensor_with(tensor, false); }

std::string Sizes::of_operand(const Tensor& tensor) const { return tensor_with(tensor, true); }

std::string Sizes::tensor_with(const Tensor& tensor, bool is_operand) const {
  const auto axis = [&](int size, Open from, bool may_shrink) {
    if (!is_operand || may_shrink || open_ < from) return number(size, from);
    return size == 1 ? literal(1) : fmt::format("LARGER({}, 2)", number(size, from));
  };
  const auto for_bytes = [&](float value) {
    return tensor.element == Element::u8 ? of(value) : literal(value);
  };
  // Other layouts do not depend on the batch, so that one built kernel serves every size.
  const bool tiled = tensor.layout.order == Layout::Order::image_tiled;
  const auto [scale, zero_point] = tensor.quantisation;
  return fmt::format(
      "((Tensor){{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}}})",
      static_cast<int>(tensor.element), static_cast<int>(tensor.layout.order),
      axis(tensor.shape.channels, Open::shapes, false), of_channels(tensor.stored_channels()),
      of_channels(tensor.pitch()), axis(tensor.shape.height, Open::maps, may_change_),
      axis(tensor.shape.width, Open::maps, may_change_), tiled ? tensor.stored_images() : 0,
      for_bytes(scale), for_bytes(1 / scale), for_bytes(static_cast<float>(zero_point)),
      is_operand ? literal(0) : number(tensor.ring_rows, Open::everything));
}

std::string Sizes::of(const Window& window) const {
  std::string code = "((Window){";
  for (const Extent extent : {window.size, window.stride, window.dilation}) {
    code += fmt::format("{}, {}, ", number(extent.height, Open::shapes),
                        number(extent.width, Open::shapes));
  }
  return code + fmt::format("{}, {}}})", of(window.padding.top), of(window.padding.left));
}

// A loop's turn is its quotient of the place, less its size times the next loop's quotient. So each
// takes one division. Unsigned sums wrap around, and strides may be negative.
std::string Sizes::index_in(const View& view) const {
  std::vector<View::Axis> loops = view.simplified().axes;
  std::ranges::reverse(loops);
  const std::size_t used = loops.size();
  if (may_change_) loops.resize(std::max(used, open_view_loops));
  std::string code = "((uint)" + of(view.offset);
  std::uint64_t steps = 1;
  std::uint32_t passed = 0;
  for (std::size_t loop = 0; loop < loops.size(); ++loop) {
    const auto stride = static_cast<std::uint32_t>(loops[loop].stride);
    const int shift = std::bit_width(steps - 1);
    const std::string quotient =
        loop > 0 && may_change_
            ? fmt::format("quickly_divided(place, {}, {})",
                          of(static_cast<int>(divide_up(std::uint64_t{1} << (31 + shift), steps))),
                          of(shift))
            : fmt::format("(uint)(place) / {}", steps);
    code += fmt::format(" + {} * {}", quotient,
                        of(loop < used ? static_cast<int>(stride - passed) : 0));
    passed = stride * loops[loop].size;
    steps *= loops[loop].size;
  }
  return code + ")";
}

std::vector<std::int32_t> take_sizes(std::string& text) {
  std::vector<std::int32_t> table;
  std::string rewritten;
  std::size_t done = 0;
  for (auto at = text.find(open_mark); at != std::string::npos; at = text.find(open_mark, done)) {
    rewritten.append(text, done, at - done).append(fmt::format("sizes[{}]", table.size()));
    done = std::from_chars(&text[at + 1], text.data() + text.size(), table.emplace_back()).ptr -
           text.data();
  }
  text.replace(0, done, rewritten);
  return table;
}

void take_sizes(Recipe& recipe) {
  if (!recipe.users_file.empty()) return;
  const std::vector<std::int32_t> table = with_table(recipe.source);
  for (Launch& launch : recipe.launches)
    launch.size_table = launch.source.empty() ? table : with_table(launch.source);
}

}  // namespace cnn
