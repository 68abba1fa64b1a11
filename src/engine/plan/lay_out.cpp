#include "engine/plan/lay_out.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace cnn {
namespace {

/// Whether two layouts put every value in the same place.
bool lie_alike(const Tensor& one, const Tensor& other) {
  const auto is_plain = [](const Tensor& tensor) {
    return tensor.pitch() == tensor.shape.channels &&
           (tensor.layout.order == Layout::Order::channels_last ||
            (tensor.layout.order == Layout::Order::planar && tensor.shape.pixels() == 1));
  };
  return one == other || (one.element == other.element && is_plain(one) && is_plain(other));
}

/// Where a value lies within a concatenation, or within another shape of itself.
struct Portion {
  ValueId whole = 0;
  int whole_channels = 0;
  int first_channel = 0;
};

/// With open sizes, where a part starts may change, and that is in the source.
bool reads_any_part(const Task& task, const Algorithm& algorithm) {
  return algorithm.reads_any_part() && !task.open && !task.device.is_cpu();
}

class PlanBuilder {
 public:
  PlanBuilder(std::span<const Member> work, const Ports& ports)
      : work_(work),
        ports_(ports),
        plan_{.device = work.front().task.device, .open = work.front().task.open} {
    for (const Port& port : ports.outputs) {
      if (!port.any_layout) wanted_[port.value] = {port.tensor.layout, channels_last};
    }
    for (std::size_t index = work.size(); index-- > 0;) {
      const auto& [task, choice, sources] = work[index];
      makers_[task.value] = &task;
      // A step that converts integers for their readers is such a reader.
      if (task.output.element == Element::i32) read_from_start_.insert(task.value);
      for (int input = static_cast<int>(task.inputs.size()); input-- > 0;) {
        wanted_[task.layer.inputs[input]] = choice.algorithm->reads(task, input);
        stored_[task.layer.inputs[input]] = task.inputs[input];
        if (!reads_any_part(task, *choice.algorithm) || task.inputs[input].element == Element::i32)
          read_from_start_.insert(task.layer.inputs[input]);
      }
    }
  }

  /// From the last to the first, so that a list that grows layer by layer lies in its final self.
  void find_joins() {
    takes_slices_ = true;
    for (std::size_t index = work_.size(); index-- > 0;) {
      const Task& task = work_[index].task;
      if (!may_need_no_step(task)) continue;
      const Portion whole = parts_.contains(task.value)
                                ? parts_[task.value]
                                : Portion{task.value, task.output.stored_channels()};
      if (!can_be_part(task, 0, whole)) continue;
      if (task.inputs.size() > 1) {
        const Portion second{whole.whole, whole.whole_channels,
                             whole.first_channel + task.input().shape.channels};
        if (second.first_channel % channels_last.channel_multiple != 0 ||
            !can_be_part(task, 1, second))
          continue;
        parts_[task.layer.inputs[1]] = second;
      }
      parts_[task.layer.inputs[0]] = whole;
      joined_.insert(task.value);
    }
  }

  Plan build() {
    for (const Port& port : ports_.inputs) add_input(port);
    for (const Member& member : work_) add_step(member.task, member.choice);
    for (const Port& port : ports_.outputs) {
      const int own = copies_[port.value].front();
      const bool serves = port.any_layout || lie_alike(plan_.tensors[own], port.tensor);
      plan_.outputs.push_back(serves ? own : add_copy(port.value, port.tensor));
    }
    plan_.wholes.resize(plan_.tensors.size());
    std::iota(plan_.wholes.begin(), plan_.wholes.end(), 0);
    for (const auto& [value, part] : parts_)
      plan_.wholes[copies_[value].front()] = copies_[part.whole].front();
    for (const auto& [slice, source] : slices_) plan_.wholes[slice] = plan_.wholes[source];
    return std::move(plan_);
  }

 private:
  [[nodiscard]] bool can_be_part(const Task& concat, int input, const Portion& place) const {
    const ValueId value = concat.layer.inputs[input];
    const Tensor& tensor = concat.inputs[input];
    return makers_.contains(value) && !parts_.contains(value) &&
           std::ranges::count(ports_.outputs, value, &Port::value) == 0 &&
           tensor.element == concat.output.element &&
           makers_.at(value)->output.element == tensor.element &&
           tensor.quantisation == concat.output.quantisation &&
           (place.first_channel == 0 || makers_.at(value)->readers == 1 ||
            !read_from_start_.contains(value));
  }

  int add_tensor(ValueId value, const Tensor& tensor) {
    plan_.tensors.push_back(tensor);
    return copies_[value].emplace_back(static_cast<int>(plan_.tensors.size()) - 1);
  }

  int add_copy(ValueId value, const Tensor& tensor) {
    const int original = copies_[value].front();
    plan_.steps.push_back(
        {.inputs = {original}, .output = add_tensor(value, tensor), .value = value});
    return plan_.steps.back().output;
  }

  void add_input(const Port& port) {
    Tensor tensor = port.tensor;
    // What one reader takes as reals, another may need as the integers that they are.
    if (stored_.contains(port.value) &&
        (stored_[port.value].element == Element::i32) == (tensor.element == Element::i32)) {
      const Tensor preferred = stored_[port.value].laid_out(wanted_[port.value].front());
      if (port.any_layout || lie_alike(preferred, tensor)) tensor = preferred;
    }
    plan_.inputs.push_back(add_tensor(port.value, tensor));
  }

  /// A tensor that holds `value` as `like` does, in one of the layouts.
  int find_copy(ValueId value, const Tensor& like, const std::vector<Layout>& layouts) {
    for (const int copy : copies_[value]) {
      const Tensor& tensor = plan_.tensors[copy];
      if (tensor.element == like.element && std::ranges::count(layouts, tensor.layout) > 0)
        return copy;
    }
    return add_copy(value, like.laid_out(layouts.front()));
  }

  [[nodiscard]] Tensor output_of(const Task& task, const Algorithm& algorithm) {
    Tensor output = task.output;
    if (parts_.contains(task.value)) {
      output.whole_channels = parts_[task.value].whole_channels;
      output.first_channel = parts_[task.value].first_channel;
      return output;
    }
    const std::vector<Layout> offered = algorithm.writes(task);
    const std::vector<Layout>& wanted =
        wanted_.try_emplace(task.value, 1, channels_last).first->second;
    const auto shared = std::ranges::find_first_of(wanted, offered);
    return output.laid_out(shared == wanted.end() ? offered.front() : *shared);
  }

  /// False unless the task's output can be read where its input lies.
  bool add_slice(const Task& task) {
    const std::optional<int> start = slice_start(task);
    const ValueId value = task.layer.inputs.front();
    if (!takes_slices_ || !start || read_from_start_.contains(task.value) ||
        parts_.contains(task.value) || !makers_.contains(value) ||
        std::ranges::count(ports_.outputs, task.value, &Port::value) > 0)
      return false;
    const int source = copies_[value].front();
    const Tensor& whole = plan_.tensors[source];
    if (whole.layout != channels_last || whole.element != task.output.element) return false;
    Tensor slice = task.output;
    slice.whole_channels = whole.pitch();
    slice.first_channel = whole.first_channel + *start;
    slices_.emplace_back(add_tensor(task.value, slice), source);
    return true;
  }

  void add_step(Task task, const Choice& choice) {
    if (joined_.contains(task.value)) {
      add_tensor(task.value, output_of(task, *choice.algorithm));
      return;
    }
    if (add_slice(task)) return;
    Step step{.choice = choice, .value = task.value};
    for (int input = 0; input < std::ssize(task.inputs); ++input) {
      step.inputs.push_back(find_copy(task.layer.inputs[input], task.inputs[input],
                                      choice.algorithm->reads(task, input)));
      task.inputs[input] = plan_.tensors[step.inputs.back()];
    }
    task.output = output_of(task, *choice.algorithm);
    step.output = add_tensor(task.value, task.output);
    step.task = std::move(task);
    plan_.steps.push_back(std::move(step));
  }

  std::span<const Member> work_;
  const Ports& ports_;
  Plan plan_;
  std::map<ValueId, const Task*> makers_;
  std::map<ValueId, std::vector<Layout>> wanted_;  ///< By each value's first reader.
  std::map<ValueId, Tensor> stored_;   ///< Each value that is read, as its readers take it.
  std::set<ValueId> read_from_start_;  ///< Those with a reader that takes no other part.
  std::map<ValueId, Portion> parts_;
  bool takes_slices_ = false;
  std::vector<std::pair<int, int>> slices_;     ///< Tensors that lie in an earlier one.
  std::set<ValueId> joined_;                    ///< Those that need no step.
  std::map<ValueId, std::vector<int>> copies_;  ///< The tensors that hold each value.
};

}  // namespace

Plan lay_out(std::span<const Member> work, const Ports& ports, bool join_in_place) {
  PlanBuilder builder(work, ports);
  if (join_in_place) builder.find_joins();
  return builder.build();
}

Plan lay_out_alone(const Task& task, const Choice& choice) {
  Ports ports;
  for (std::size_t input = 0; input < task.inputs.size(); ++input) {
    const ValueId value = task.layer.inputs[input];
    if (std::ranges::count(ports.inputs, value, &Port::value) == 0)
      ports.inputs.push_back({value, task.inputs[input]});
  }
  return lay_out(std::vector<Member>{{task, choice}}, ports);
}

}  // namespace cnn
