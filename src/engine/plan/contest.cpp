#include "engine/plan/contest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <mutex>

#include "core/parallel.hpp"
#include "core/stopwatch.hpp"
#include "device/builders.hpp"
#include "engine/check/check.hpp"
#include "engine/plan/lay_out.hpp"
#include "engine/tune/timer.hpp"
#include "engine/tune/tuning_table.hpp"

namespace cnn {
namespace {

constexpr double most_contest_seconds = 3;

/// Winners' names. They are held in memory too, so that a process's sessions agree without a cache.
class Winners {
 public:
  static Winners& all() {
    static Winners winners;
    return winners;
  }

  std::optional<std::string> find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = names_.find(key); known != names_.end()) return known->second;
    const std::optional<std::string> stored = DiskCache::named("contests").find(key);
    if (stored) names_.emplace(key, *stored);
    return stored;
  }

  void store(const std::string& key, std::string_view name) {
    const std::scoped_lock lock(mutex_);
    names_[key] = name;
    DiskCache::named("contests").store(key, name);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> names_;
};

double flops_in(const Task& task) {
  const double convolving = Step{.task = task}.flops_per_image();
  const double otherwise = 2.0 * task.input().shape.channels * task.output.shape.size();
  return task.batch() * (convolving > 0 ? convolving : otherwise);
}

/// One way to do a contest's task, ready to be timed.
class Entry {
 public:
  Entry(const Task& task, const Choice& choice) {
    const std::vector<Member> whole{{task, choice}};
    for (const Member& part : choice.algorithm != nullptr ? whole : task.members) {
      const Plan& plan = plans_.emplace_back(lay_out_alone(part.task, part.choice));
      recipes_.push_back(plan.recipe_of(plan.steps.back()));
    }
  }

  void add_sources(std::set<std::string_view>& sources) const {
    for (const Recipe& recipe : recipes_) {
      for (const Launch& launch : recipe.launches) sources.insert(recipe.source_of(launch));
    }
  }

  /// Infinity if it does not build, or the driver will not launch it.
  double seconds(Context& context, int images) const try {
    double total = 0;
    for (std::size_t part = 0; part < plans_.size(); ++part)
      total += time_alone(context, plans_[part], recipes_[part], images);
    return total;
  } catch (const BuildError&) {
    return std::numeric_limits<double>::infinity();
  } catch (const cl::Error&) {
    return std::numeric_limits<double>::infinity();
  }

 private:
  std::vector<Plan> plans_;
  std::vector<Recipe> recipes_;
};

/// Nothing if the proven entry cannot be timed, since that says nothing of the others.
std::optional<std::size_t> fastest_of(Context& context, const Task& task,
                                      std::span<const Entry> entries) {
  constexpr double ample_flops = 2e10;
  constexpr double least_lead = 1.02;
  const auto images =
      static_cast<int>(std::ceil(task.batch() * std::min(ample_flops / flops_in(task), 1.0)));
  // The proven one goes last, when the device's clock has risen.
  std::vector<double> seconds(entries.size());
  for (std::size_t index = entries.size(); index-- > 0;)
    seconds[index] = entries[index].seconds(context, images);
  if (std::isinf(seconds.front())) return {};
  seconds.front() /= least_lead;
  return std::ranges::min_element(seconds) - seconds.begin();
}

/// Builds side by side, and then times in turn. Returns whether any got a verdict.
bool run_heat(Context& context, std::span<const Contest* const> heat) {
  std::vector<std::vector<Entry>> entries(heat.size());
  std::set<std::string_view> sources;
  for (std::size_t index = 0; index < heat.size(); ++index) {
    for (const Choice& choice : heat[index]->entrants)
      entries[index].emplace_back(heat[index]->task, choice).add_sources(sources);
  }
  build_what_builds(context, sources);
  bool any = false;
  for (std::size_t index = 0; index < heat.size(); ++index) {
    const Contest& contest = *heat[index];
    const std::optional<std::size_t> fastest = fastest_of(context, contest.task, entries[index]);
    if (!fastest) continue;
    Winners::all().store(context.identity() + contest.kind(), name_of(contest.entrants[*fastest]));
    any = true;
  }
  return any;
}

/// The largest of each kind, and the kinds with the most work first.
std::vector<const Contest*> one_of_each_kind(std::span<const Contest> contests) {
  // A group is timed against its members' choices, so those are settled first.
  const bool has_layers =
      std::ranges::any_of(contests, [](const Contest& each) { return each.task.members.empty(); });
  std::map<std::string, std::pair<double, const Contest*>> kinds;
  for (const Contest& contest : contests) {
    if (has_layers && !contest.task.members.empty()) continue;
    auto& [flops, largest] = kinds[contest.kind()];
    flops += flops_in(contest.task);
    if (largest == nullptr || flops_in(contest.task) > flops_in(largest->task)) largest = &contest;
  }
  std::multimap<double, const Contest*, std::greater<>> by_work;
  for (const auto& [kind, both] : kinds) by_work.insert(both);
  std::vector<const Contest*> ordered;
  ordered.reserve(by_work.size());
  for (const auto& [flops, contest] : by_work) ordered.push_back(contest);
  return ordered;
}

}  // namespace

Contest Contest::for_layer(const Task& task) {
  Contest contest{task, {rule_of_thumb(task)}};
  for (const Algorithm* algorithm : all_algorithms()) {
    if (algorithm == contest.entrants.front().algorithm) break;
    if (algorithm->must_win(task) && algorithm->takes(task) && algorithm->suits(task))
      contest.entrants.push_back({algorithm, algorithm->guess(task)});
  }
  return contest;
}

std::string Contest::kind() const {
  // Below this a layer's time is that of its launches, and above it that of its arithmetic.
  constexpr double flops_per_unit = 4e6;
  const bool is_short = flops_in(task) < flops_per_unit * task.device.info.compute_units;
  std::string text =
      fmt::format("{} {}", is_short ? "short" : "long", to_string(task.input().element));
  for (const Choice& choice : entrants) text += fmt::format(", {}", name_of(choice));
  for (const Member& member : task.members) text += fmt::format("; {}", name_of(member.choice));
  for (const Instructions instructions : task.device.instructions)
    text += fmt::format(" / {}", to_string(instructions));
  return text;
}

std::optional<Choice> Contest::winner(const Context& context) const {
  if (entrants.size() == 1) return entrants.front();
  const std::optional<std::string> name = Winners::all().find(context.identity() + kind());
  for (const Choice& choice : entrants) {
    if (name == name_of(choice)) return choice;
  }
  return {};
}

bool Referee::hold(Context& context, std::span<const Contest> contests) {
  if (contests.empty()) return false;
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  std::vector<const Contest*> waiting = one_of_each_kind(contests);
  bool any = std::erase_if(waiting, [&](const Contest* each) { return each->winner(context); }) > 0;
  constexpr std::size_t usual_entrants = 2;
  const std::size_t heat_size = std::max<std::size_t>(usable_cores() / usual_entrants, 1);
  for (std::span rest(waiting);
       !rest.empty() && spent_seconds_ + longest_heat_seconds_ < most_contest_seconds;) {
    const Stopwatch stopwatch;
    const std::size_t count = std::min(heat_size, rest.size());
    any |= run_heat(context, rest.first(count));
    rest = rest.subspan(count);
    spent_seconds_ += stopwatch.seconds();
    longest_heat_seconds_ = std::max(longest_heat_seconds_, stopwatch.seconds());
  }
  return any;
}

}  // namespace cnn
