#include "io/onnx/value.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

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

}  // namespace

std::string text_of(const Dims& dims) { return fmt::format("[{}]", fmt::join(dims, ", ")); }

int count_of(const Dims& dims) {
  if (dims.size() > limits::onnx_axes) {
    fail("a tensor has {} axes, past the limit of {}", dims.size(), limits::onnx_axes);
  }
  double count = 1;
  for (const int size : dims) {
    if (size < 0) fail("the shape {} has a negative size", text_of(dims));
    count *= std::max(size, 1);
  }
  if (count > limits::tensor_size) {
    fail("the shape {} is past the limit of {} values", text_of(dims), limits::tensor_size);
  }
  return std::ranges::count(dims, 0) == 0 ? static_cast<int>(count) : 0;
}

int count_between(const Dims& dims, int first, int last) {
  return count_of(Dims(dims.begin() + first, dims.begin() + last));
}

int saturated(double value) {
  if (std::isnan(value)) fail("a whole number is undefined");
  constexpr double largest = std::numeric_limits<int>::max();
  return static_cast<int>(std::clamp(value, -largest, largest));
}

Value Value::of(Dims dims, Numbers numbers) {
  View view = View::whole(count_of(dims));
  return {std::move(dims), std::move(view), 0, std::make_shared<Numbers>(std::move(numbers))};
}

Value Value::reshaped(Dims other) const {
  if (count_of(other) != size()) fail("it cannot reshape {} to {}", text_of(dims), text_of(other));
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
  if (!integral) return Value::of(dims, tabulate<float>(count, value_at));
  return Value::of(dims, tabulate<int>(count, [&](int at) { return saturated(value_at(at)); }));
}

Parameters Budget::parameters(const Value& constant) {
  const auto count = static_cast<std::size_t>(constant.size());
  spend(count);  // Even if it is shared: folding and devices make a copy for each layer.
  const auto* reals = std::get_if<std::vector<float>>(constant.constant.get());
  if (reals != nullptr && reals->size() == count && constant.view == View::whole(count)) {
    return {constant.constant, reals};
  }
  return share(tabulate<float>(constant.size(), [&](int index) { return constant.at(index); }));
}

}  // namespace cnn::importer
