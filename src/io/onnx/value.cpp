#include "io/onnx/value.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>

#include "core/fail.hpp"
#include "graph/limits.hpp"
#include "io/file/limits.hpp"

namespace cnn::importer {
namespace {

template <class Number>
std::vector<Number> tabulate(int count, const auto& value_at) {
  std::vector<Number> numbers(count);
  for (int index = 0; index < count; ++index) numbers[index] = static_cast<Number>(value_at(index));
  return numbers;
}

/// One that turns out to repeat a single number, as masks often do, holds it once.
template <class Number>
Value constant_of(const Dims& dims, std::vector<Number> numbers) {
  const auto differs = [&](Number number) {
    return std::bit_cast<std::int32_t>(number) != std::bit_cast<std::int32_t>(numbers.front());
  };
  if (numbers.size() < 2 || std::ranges::any_of(numbers, differs))
    return Value::of(dims, std::move(numbers));
  Value value = Value::of(dims, std::vector{numbers.front()});
  value.view.axes.front().stride = 0;
  return value;
}

/// In the order of its view, a run of the innermost loop at a time.
std::vector<float> reals_of(const Value& constant) {
  std::vector<float> reals(constant.size());
  const View& view = constant.view;
  const View::Axis run = view.axes.empty() ? View::Axis{} : view.axes.back();
  const auto copy = [&](const auto& numbers) {
    for (int start = 0; start < std::ssize(reals); start += run.size) {
      const int first = view.index_at(start);
      for (int at = 0; at < run.size; ++at)
        reals[start + at] = static_cast<float>(numbers[first + at * run.stride]);
    }
  };
  std::visit(copy, *constant.constant);
  return reals;
}

/// Such a constant counts by its numbers, since each size makes its own.
bool is_short(const Value& constant) {
  return std::visit([](const auto& numbers) { return numbers.size() <= 16; }, *constant.constant);
}

}  // namespace

std::string text_of(const Dims& dims) { return fmt::format("[{}]", fmt::join(dims, ", ")); }

double unlimited_count_of(const Dims& dims) {
  if (dims.size() > limits::onnx_axes) {
    fail("a tensor has {} axes, past the limit of {}", dims.size(), limits::onnx_axes);
  }
  double count = 1;
  for (const int size : dims) {
    if (size < 0) fail("the shape {} has a negative size", text_of(dims));
    count *= size;
  }
  return count;
}

int count_of(const Dims& dims) {
  const double count = unlimited_count_of(dims);
  // The other axes of an empty tensor are multiplied too.
  const auto times = [](double product, int size) { return product * std::max(size, 1); };
  if ((count > 0 ? count : std::accumulate(dims.begin(), dims.end(), 1.0, times)) >
      limits::tensor_size)
    fail("the shape {} is past the limit of {} values", text_of(dims), limits::tensor_size);
  return static_cast<int>(count);
}

int count_between(const Dims& dims, int first, int last) {
  return count_of(Dims(dims.begin() + first, dims.begin() + last));
}

int saturated(double value) {
  if (std::isnan(value)) fail("a whole number is undefined");
  constexpr double largest = std::numeric_limits<int>::max();
  return static_cast<int>(std::clamp(value, -largest, largest));
}

int as_held(double value) {
  constexpr int least = std::numeric_limits<int>::min();
  return value == least ? least : saturated(value);
}

Value Value::of(Dims dims, Numbers numbers) {
  View view = View::whole(count_of(dims));
  return {std::move(dims), std::move(view), 0, std::make_shared<Numbers>(std::move(numbers))};
}

Value Value::reshaped(Dims other) const {
  // The dims may be those of a whole batch, and the limit is for one image.
  const double count = unlimited_count_of(dims);
  if ((count > 0 ? unlimited_count_of(other) : count_of(other)) != count)
    fail("it cannot reshape {} to {}", text_of(dims), text_of(other));
  return {std::move(other), view, stored, constant};
}

double Value::at(int index) const {
  return std::visit([&](const auto& numbers) -> double { return numbers[view.index_at(index)]; },
                    *constant);
}

bool Value::holds_only(double number) const {
  for (int index = 0, count = size(); index < count; ++index) {
    if (at(index) != number) return false;
  }
  return true;
}

std::vector<int> Value::integers() const {
  return tabulate<int>(size(), [&](int index) { return saturated(at(index)); });
}

Memo::Key key_of(std::string_view what, std::initializer_list<const Value*> constants) {
  Memo::Key key(what);
  for (const Value* constant : constants) add_to_key(key, *constant);
  return key;
}

void add_to_key(Memo::Key& key, const Value& constant) {
  key.with(constant.dims)
      .with(constant.view.axes)
      .with(constant.view.offset, constant.onnx_type, constant.constant->index());
  if (is_short(constant)) {
    std::visit([&](const auto& numbers) { key.with(numbers); }, *constant.constant);
  } else {
    key.of(constant.constant);
  }
}

void Budget::spend(std::size_t values) {
  spent_ += values;
  if (spent_ > limits::onnx_values) {
    fail("the model's constants are past the limit of {} values", limits::onnx_values);
  }
}

Value Budget::constant(const Dims& dims, bool integral,
                       const std::function<double(int)>& value_at) {
  const int count = count_of(dims);
  spend(count);
  if (!integral) return constant_of(dims, tabulate<float>(count, value_at));
  return constant_of(dims, tabulate<int>(count, [&](int at) { return as_held(value_at(at)); }));
}

Value Budget::once(const Memo::Key& key, const std::function<Value()>& make) {
  if (!memo) return make();
  struct Made {
    Value value;
    std::size_t cost;
  };
  std::shared_ptr<const void> known = memo->find(key);
  const std::size_t before = spent_;
  if (!known) {
    Value value = make();
    if (!value.constant || (is_short(value) && !key.has_sources())) return value;
    known = memo->keep(key, std::make_shared<const Made>(Made{std::move(value), spent_ - before}));
  }
  const auto made = std::static_pointer_cast<const Made>(known);
  spent_ = before;
  spend(made->cost);
  Value value = made->value;
  value.constant = {made, value.constant.get()};  // So the memo sees that it is in use.
  return value;
}

Parameters Budget::parameters(const Value& constant) {
  const auto count = static_cast<std::size_t>(constant.size());
  spend(count);  // Even if it is shared: folding and devices make a copy for each layer.
  const auto* reals = std::get_if<std::vector<float>>(constant.constant.get());
  if (reals != nullptr && reals->size() == count && !is_short(constant) &&
      constant.view == View::whole(count)) {
    return {constant.constant, reals};
  }
  const Value flat = constant.reshaped({constant.size()});
  return remembered(memo, key_of("parameters", {&flat}), [&] { return reals_of(flat); });
}

}  // namespace cnn::importer
