#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph/graph.hpp"

namespace cnn {

/// What one pass over some values tells.
struct Extremes {
  Range range;  ///< Of those that are not NaN.
  bool has_nan = false;

  [[nodiscard]] bool are_finite() const;
  [[nodiscard]] bool are_all(float number) const {
    return !has_nan && range == Range{number, number};
  }
};

/// What has been worked out from the weights of a model with open sizes. Each size makes its graph
/// anew, and gets from here the very parameters that the sizes before it got. Threads may share it.
class Memo {
 public:
  /// Names a result by all that it follows from.
  class Key {
   public:
    explicit Key(std::string_view what) : bytes_(what) { bytes_.push_back('\0'); }

    /// Sources count by their addresses, and live as long as the result is remembered.
    template <class... Sources>
    Key& of(const std::shared_ptr<Sources>&... sources) {
      (sources_.emplace_back(sources), ...);
      return with(reinterpret_cast<std::uintptr_t>(sources.get())...);
    }
    /// Numbers, and structs of numbers without gaps, count by their bits.
    template <class... Numbers>
    requires(std::is_trivially_copyable_v<Numbers>&&...) Key& with(const Numbers&... numbers) {
      (bytes_.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
      return *this;
    }
    template <class Number>
    Key& with(const std::vector<Number>& list) {
      with(list.size());
      bytes_.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof(Number));
      return *this;
    }

    [[nodiscard]] bool has_sources() const { return !sources_.empty(); }

   private:
    friend Memo;
    std::string bytes_;
    std::vector<std::shared_ptr<const void>> sources_;
  };

  /// Null if it is not known.
  std::shared_ptr<const void> find(const Key& key);
  /// Returns `result`, or the one that another thread has kept meanwhile.
  std::shared_ptr<const void> keep(const Key& key, std::shared_ptr<const void> result);
  Extremes extremes(const Parameters& values);

  /// Called once for each size. Drops the results that the last few sizes did not ask for and that
  /// nothing else holds, so those that depend on the size do not pile up.
  void forget_unused();
  [[nodiscard]] std::size_t size() const;

 private:
  struct Entry {
    std::vector<std::shared_ptr<const void>> sources;
    std::shared_ptr<const void> result;
    std::uint64_t asked = 0;  ///< The latest round in which it was.
  };

  mutable std::mutex mutex_;
  std::uint64_t round_ = 0;
  std::unordered_map<std::string, Entry> entries_;
  std::unordered_map<const void*, std::pair<std::weak_ptr<const void>, Extremes>> extremes_;
};

/// What `make` returns, shared. With a memo, it is made once for each key.
template <class Make, class Result = std::invoke_result_t<Make>>
std::shared_ptr<const Result> remembered(const std::shared_ptr<Memo>& memo, const Memo::Key& key,
                                         const Make& make) {
  if (!memo) return std::make_shared<const Result>(make());
  std::shared_ptr<const void> known = memo->find(key);
  if (!known) known = memo->keep(key, std::make_shared<const Result>(make()));
  return std::static_pointer_cast<const Result>(known);
}

Extremes extremes_of(const Graph& graph, const Parameters& values);
/// `count` times the same number.
Parameters filled(const Graph& graph, std::size_t count, float number);

}  // namespace cnn
