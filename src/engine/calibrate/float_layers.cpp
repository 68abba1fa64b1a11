#include "engine/calibrate/float_layers.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace cnn {
namespace {

/// Each value takes a pass of its own, so on few images. An error over all the outputs' numbers
/// varies little between images.
constexpr std::size_t weighing_images = 4;

struct Suspect {
  ValueId value = 0;
  double squared_error = 0;  ///< Of the outputs, when it alone is in int8.
};

/// The places in the sample from the image that suffers most down to the middle one.
std::vector<std::size_t> places_to_weigh_on(const Harm& harm) {
  std::vector<std::size_t> order(harm.by_image.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](auto place) { return harm.by_image[place]; });
  std::vector<std::size_t> places(std::min(order.size(), weighing_images));
  const std::size_t stride = std::max<std::size_t>(order.size() / 2 / places.size(), 1);
  for (std::size_t index = 0; index < places.size(); ++index) places[index] = order[index * stride];
  return places;
}

/// The most harmful first.
std::vector<Suspect> weigh_values(Simulation& simulation, Simulation::Sample sample,
                                  const Comparison& comparison, const Outcome& in_int8) {
  const std::vector<std::size_t> places = places_to_weigh_on(in_int8.harm);
  std::vector<std::size_t> images(places.size());
  std::ranges::transform(places, images.begin(), [&](std::size_t place) { return sample[place]; });
  Ranges free = in_int8.ranges;
  for (ValueId value = 0; value < std::ssize(free); ++value) {
    if (simulation.fused().graph.calibrated(value)) free[value] = in_floats;
  }
  std::map<ValueId, double> errors;
  simulation.run_each_alone(images, free, [&](ValueId value, auto first, auto count, auto& found) {
    errors[value] += comparison.squared_error(found, std::span(places).subspan(first, count));
  });
  std::vector<Suspect> suspects;
  suspects.reserve(errors.size());
  for (const auto& [value, error] : errors) suspects.push_back({value, error});
  std::ranges::stable_sort(suspects, std::greater{}, &Suspect::squared_error);
  return suspects;
}

}  // namespace

Outcome with_least_floats(Simulation& simulation, Simulation::Sample sample,
                          const Comparison& comparison, const Outcome& in_int8) {
  if (in_int8.harm.amount <= 1) return in_int8;
  const std::vector<Suspect> suspects = weigh_values(simulation, sample, comparison, in_int8);
  std::vector<double> left(suspects.size() + 1);  // The errors that remain with so many in floats.
  for (std::size_t count = suspects.size(); count-- > 0;)
    left[count] = left[count + 1] + suspects[count].squared_error;
  const auto with_floats = [&](std::size_t count) {
    Ranges ranges = in_int8.ranges;
    for (const Suspect& suspect : std::span(suspects).first(count))
      ranges[suspect.value] = in_floats;
    return Outcome{ranges, comparison.harm_of(simulation.run(sample, ranges))};
  };

  // Harms add up, so the last try tells how many will do. Where they do not, halving takes over.
  constexpr int guesses = 4;
  std::size_t too_few = 0;
  std::size_t enough = suspects.size();
  std::optional<Outcome> best;
  double error_to_leave = left.front() / in_int8.harm.amount;
  for (int tries = 0; too_few + 1 < enough; ++tries) {
    const std::size_t guess =
        std::ranges::lower_bound(left, 0.9 * error_to_leave, std::greater{}) - left.begin();
    const std::size_t count = tries < guesses ? std::clamp(guess, too_few + 1, enough - 1)
                                              : std::midpoint(too_few, enough);
    Outcome outcome = with_floats(count);
    const double harm = outcome.harm.amount;
    error_to_leave = harm > 0 ? left[count] / harm : left.front();
    if (harm > 1) {
      too_few = count;
      continue;
    }
    enough = count;
    best = std::move(outcome);
    if (harm > 0.8) break;  // Another pass would spare a layer or two at most.
  }
  return best ? *best : with_floats(enough);
}

}  // namespace cnn
