#include "graph/memo.hpp"

#include <cmath>

namespace cnn {
namespace {

constexpr std::uint64_t rounds_kept = 2;
/// Fewer values than this are read sooner than they are looked up.
constexpr std::size_t fewest_worth_remembering = 64;

Extremes scanned(const std::vector<float>& values) {
  float low = Range{}.high;
  float high = Range{}.low;
  bool has_nan = false;
  for (const float value : values) {
    low = std::min(low, value);
    high = std::max(high, value);
    has_nan |= std::isnan(value);
  }
  return {{low, high}, has_nan};
}

}  // namespace

bool Extremes::are_finite() const {
  return !has_nan && range.low > Range{}.low && range.high < Range{}.high;
}

std::shared_ptr<const void> Memo::find(const Key& key) {
  const std::scoped_lock alone(mutex_);
  const auto found = entries_.find(key.bytes_);
  if (found == entries_.end()) return nullptr;
  found->second.asked = round_;
  return found->second.result;
}

std::shared_ptr<const void> Memo::keep(const Key& key, std::shared_ptr<const void> result) {
  const std::scoped_lock alone(mutex_);
  return entries_.try_emplace(key.bytes_, Entry{key.sources_, std::move(result), round_})
      .first->second.result;
}

Extremes Memo::extremes(const Parameters& values) {
  const std::scoped_lock alone(mutex_);
  auto& [owner, known] = extremes_[values.get()];
  if (owner.expired()) {
    known = scanned(*values);
    owner = values;
  }
  return known;
}

void Memo::forget_unused() {
  const std::scoped_lock alone(mutex_);
  const auto is_unused = [&](const auto& entry) {
    return entry.second.asked + rounds_kept <= round_ && entry.second.result.use_count() == 1;
  };
  // An entry that goes may be the last holder of another's result.
  while (std::erase_if(entries_, is_unused) > 0) {
  }
  std::erase_if(extremes_, [](const auto& entry) { return entry.second.first.expired(); });
  ++round_;
}

std::size_t Memo::size() const {
  const std::scoped_lock alone(mutex_);
  return entries_.size() + extremes_.size();
}

Extremes extremes_of(const Graph& graph, const Parameters& values) {
  return graph.memo && values->size() >= fewest_worth_remembering ? graph.memo->extremes(values)
                                                                  : scanned(*values);
}

Parameters filled(const Graph& graph, std::size_t count, float number) {
  return remembered(graph.memo, Memo::Key("filled").with(count, number),
                    [&] { return std::vector(count, number); });
}

}  // namespace cnn
