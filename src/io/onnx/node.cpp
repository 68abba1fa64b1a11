#include "io/onnx/node.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/fail.hpp"
#include "io/file/limits.hpp"

namespace cnn::importer {
namespace {

double only_number(const Value& value, std::string_view what) {
  if (value.size() != 1) fail("its {} holds {} values, not one", what, value.size());
  return value.at(0);
}

}  // namespace

int checked_index(double number, int length) {
  const int index = saturated(number);
  if (index < -length || index >= length) fail("it takes index {} of {}", index, length);
  return index < 0 ? index + length : index;
}

Axes all_axes(int rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

const Value& Node::input(int index) const {
  if (!has(index)) fail("its input {} is missing", index + 1);
  return inputs[index].value();
}

const Value& Node::constant(int index) const {
  if (!input(index).constant) fail("its input {} must be a constant", index + 1);
  return input(index);
}

const Value& Node::variable(int index) const {
  if (input(index).constant) fail("its input {} must come from the image", index + 1);
  return input(index);
}

double Node::scalar(int index, double usual) const {
  return has(index) ? only_number(constant(index), fmt::format("input {}", index + 1)) : usual;
}

const Value* Node::attribute(const std::string& name) const {
  const auto found = record.attributes.find(name);
  return found == record.attributes.end() ? nullptr : std::get_if<Value>(&found->second);
}

double Node::real(const std::string& name, double usual) const {
  const Value* value = attribute(name);
  return value == nullptr ? usual : only_number(*value, name);
}

int Node::integer(const std::string& name, int usual) const { return saturated(real(name, usual)); }

std::string Node::text(const std::string& name, std::string_view usual) const {
  const auto found = record.attributes.find(name);
  if (found == record.attributes.end()) return std::string(usual);
  if (!std::holds_alternative<std::string>(found->second)) fail("its {} is not text", name);
  return std::get<std::string>(found->second);
}

std::optional<std::vector<int>> Node::list(const std::string& name, int index) const {
  const Value* value = index >= 0 && has(index) ? &constant(index) : attribute(name);
  if (value == nullptr) return std::nullopt;
  if (value->size() > limits::onnx_list)
    fail("its list of {} is longer than {}", name, limits::onnx_list);
  return value->integers();
}

std::vector<int> Node::required_list(const std::string& name, int index) const {
  const auto numbers = list(name, index);
  if (!numbers) fail("its list of {} is missing", name);
  return *numbers;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): readers ask their node for all.
int Node::axis(int number, int rank) const {
  if (number < -rank || number >= rank) fail("it names axis {} of {}", number, rank);
  return number < 0 ? number + rank : number;
}

Value Node::computed(Memo::Key key, const Dims& dims, bool integral,
                     const std::function<double(int)>& value_at) const {
  return builder.budget().once(key.with(dims).with(integral),
                               [&] { return computed(dims, integral, value_at); });
}

Memo::Key Node::key(std::string_view what) const {
  Memo::Key key(what);
  key.with(record.number);
  for (const std::optional<Value>& input : inputs) {
    if (input && input->constant) add_to_key(key, *input);
  }
  return key;
}

Axes Node::axes(Axes numbers, int rank) const {
  std::set<int> seen;
  for (int& number : numbers) {
    number = axis(number, rank);
    if (!seen.insert(number).second) fail("it names axis {} twice", number);
  }
  return numbers;
}

}  // namespace cnn::importer
