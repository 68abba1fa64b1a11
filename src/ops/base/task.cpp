#include "ops/base/task.hpp"

#include <fmt/format.h>

namespace cnn {

std::string to_string(const Settings& settings) {
  std::string text;
  for (const auto& [name, value] : settings) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  }
  return text;
}

Task Task::with_input_layout(Layout layout) const {
  Task task = *this;
  task.inputs.front().layout = layout;
  return task;
}

std::vector<Task> Task::layers() const {
  if (members.empty()) return {*this};
  std::vector<Task> tasks;
  std::vector<Tensor> tensors = inputs;
  for (const Member& member : members) {
    Task& task = tasks.emplace_back(member.task);
    std::ranges::transform(member.sources, task.inputs.begin(),
                           [&](int at) { return tensors[at]; });
    tensors.push_back(task.output);
  }
  tasks.back().output = output;
  return tasks;
}

bool may_need_no_step(const Task& task) {
  const auto* rearrange = task.operation<Rearrange>();
  const bool keeps_cells = rearrange != nullptr &&
                           rearrange->shape.channels == task.input().shape.channels &&
                           rearrange->view == View::whole(task.input().shape.size());
  return (keeps_cells || task.operation<Concat>() != nullptr) && task.layer.clamp == Range{};
}

std::optional<int> slice_start(const Task& task) {
  const auto* rearrange = task.operation<Rearrange>();
  if (rearrange == nullptr || task.layer.clamp != Range{}) return {};
  const Tensor& input = task.input();
  const Shape& shape = rearrange->shape;
  const auto run = static_cast<int>(channels_last.channel_multiple * shape.pixels());
  // At another size, a view might be a slice by chance.
  const bool is_slice = !task.open && shape.pixels() == input.shape.pixels() &&
                        View{rearrange->view.axes}.simplified() == View::whole(shape.size()) &&
                        rearrange->view.offset % run == 0 && shape.size() % run == 0 &&
                        input.element == task.output.element &&
                        input.quantisation == task.output.quantisation;
  if (!is_slice) return {};
  return rearrange->view.offset / static_cast<int>(shape.pixels());
}

std::size_t closed_length(std::span<const Member> layers) {
  std::size_t length = 0;
  int unread = 0;
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const Task& task = layers[index].task;
    unread -= static_cast<int>(std::ranges::count_if(
        task.layer.inputs, [&](ValueId value) { return value >= layers.front().task.value; }));
    if (unread == 0) length = index + 1;
    unread += task.readers;
  }
  return length;
}

Task group_of(std::span<const Member> layers) {
  const Task& first = layers.front().task;
  const Task& last = layers.back().task;
  Task group{first.device,
             {first.layer.name + " to " + last.layer.name},
             {},
             last.output,
             last.value,
             last.readers,
             {layers.begin(), layers.end()}};
  group.open = first.open;
  for (Member& member : group.members) {
    const Task& task = member.task;
    member.sources.clear();
    for (std::size_t input = 0; input < task.inputs.size(); ++input) {
      member.sources.push_back(static_cast<int>(group.inputs.size()));
      if (task.layer.inputs[input] >= first.value) continue;
      group.layer.inputs.push_back(task.layer.inputs[input]);
      group.inputs.push_back(task.inputs[input]);
    }
  }
  for (Member& member : group.members) {
    for (std::size_t input = 0; input < member.sources.size(); ++input) {
      const int maker = member.task.layer.inputs[input] - first.value;
      if (maker >= 0) member.sources[input] = static_cast<int>(group.inputs.size()) + maker;
    }
  }
  return group;
}

}  // namespace cnn
