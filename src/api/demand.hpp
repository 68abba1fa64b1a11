#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "graph/graph.hpp"

namespace cnn {

/// Calls of one size, and of about one batch.
struct Workload {
  std::vector<Dims> dims;
  std::size_t images = 1;

  /// The input values of a batch.
  [[nodiscard]] double values() const;
  auto operator<=>(const Workload&) const = default;
};

/// Finds what a session's time goes to, over one spell of calls after another.
class Demand {
 public:
  struct Verdict {
    Workload usual;          ///< Half of the time went to calls no larger, and half to no smaller.
    int similar_spells = 0;  ///< In a row, in which that stayed within a factor of two.
    int steady_spells = 0;   ///< In a row, in which most of the time went to just those calls.
  };

  /// Gives a verdict each time that the calls have added up to a spell.
  std::optional<Verdict> note(const Workload& workload, double seconds, double spell_seconds);

 private:
  std::map<Workload, double> seconds_;
  double total_seconds_ = 0;
  Verdict latest_;
};

}  // namespace cnn
