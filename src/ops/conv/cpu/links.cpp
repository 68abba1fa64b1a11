#include "ops/conv/cpu/links.hpp"

#include <array>
#include <bit>
#include <utility>

#include "core/arithmetic.hpp"
#include "ops/conv/convolution.hpp"
#include "ops/conv/cpu/inner_tensors.hpp"

namespace cnn {
namespace {

struct LinkPlace {
  enum Buffer : std::int32_t { output = most_link_inputs, shared_scratch, own_scratch };

  std::int32_t buffer = 0;
  std::uint32_t offset = 0;
};

LinkPlace::Buffer buffer_of(InnerTensors::Home home) {
  if (home == InnerTensors::Home::output) return LinkPlace::output;
  return home == InnerTensors::Home::ring ? LinkPlace::own_scratch : LinkPlace::shared_scratch;
}

struct Link {
  std::int32_t routine, member;
  std::array<LinkPlace, most_link_inputs> inputs;
  LinkPlace output;
  std::int32_t sizes, parameters, weights, padding;
  std::int32_t image_group, image_units, job_units, grain, channels, job_channels;
  std::int32_t stage_links, band_rows, step_rows;
  std::int32_t height;
  RowWindow window;
};

class LinkTable {
 public:
  explicit LinkTable(const Task& task) : task_(&task), recipe_{.pooled = {Constant{}}} {}

  void add(const Task& layer, Routine routine, std::span<const LinkPlace> inputs, LinkPlace output,
           LinkStage stage = {}, std::size_t member = 0) {
    const auto pool = [&](Constant constant) {
      recipe_.pooled.push_back(std::move(constant));
      return static_cast<std::int32_t>(recipe_.pooled.size() - 1);
    };
    const Jobs& jobs = routine.jobs;
    const int channels = layer.output.stored_channels();
    Link link{routine_number(routine.text),
              static_cast<std::int32_t>(member),
              {},
              output,
              pool(table_of(std::move(routine.sizes))),
              pool(std::move(routine.parameters)),
              pool(std::move(routine.weights)),
              pool(std::move(routine.padding)),
              jobs.image_group,
              static_cast<std::int32_t>(jobs.image_units),
              static_cast<std::int32_t>(jobs.units),
              static_cast<std::int32_t>(jobs.grain > 0 ? jobs.grain : jobs.units),
              channels,
              jobs.channels > 0 ? jobs.channels : channels,
              static_cast<std::int32_t>(stage.members),
              stage.bands.rows,
              stage.bands.step,
              layer.output.shape.height,
              RowWindow(layer)};
    std::ranges::copy(inputs, link.inputs.begin());
    links_.push_back(link);
    recipe_.routines.insert(std::move(routine.text));
    recipe_.instructions = std::max(recipe_.instructions, routine.instructions);
    routine_bytes_ = std::max(routine_bytes_, round_up(routine.scratch_bytes, page_bytes));
  }

  /// Each core's scratch holds what its routines need, and then its rings.
  Recipe finish(std::size_t inputs, std::size_t shared_bytes, std::size_t ring_bytes) {
    using namespace argument;
    for (Link& link : links_) {
      const auto move = [&](LinkPlace& place) {
        if (place.buffer == LinkPlace::own_scratch) place.offset += routine_bytes_;
      };
      std::ranges::for_each(link.inputs, move);
      move(link.output);
    }
    shared_bytes = round_up(shared_bytes, page_bytes);
    const std::size_t own_bytes = round_up(routine_bytes_ + ring_bytes + 1, page_bytes);
    const int cores = task_->device.info.compute_units;
    const auto number = [](std::size_t value) { return Number{static_cast<int>(value)}; };
    std::vector<Argument> arguments(most_link_inputs, Input{});
    for (std::size_t input = 0; input < inputs; ++input)
      arguments[input] = Input{static_cast<int>(input)};
    arguments.insert(
        arguments.end(),
        {Output{}, Number{task_->output.first_channel * size_of(task_->output.element)},
         OverflowFlag{}, LayerNumber{}, ImageCount{}, OwnPool{}, SharedPool{},
         recipe_.add(counters(sizeof(std::int32_t) * most_cpu_links * (cores + 1))),
         recipe_.add_scratch(shared_bytes + cores * own_bytes), number(shared_bytes),
         number(own_bytes), number(links_.size())});
    recipe_.launches = {{"run_links", 1, [cores](std::size_t) { return cores; }, arguments}};
    recipe_.pooled.front() = table_of(std::move(links_));
    return std::move(recipe_);
  }

 private:
  const Task* task_;
  std::vector<Link> links_;
  Recipe recipe_;
  std::size_t routine_bytes_ = 0;
};

std::vector<LinkPlace> input_places(std::size_t count) {
  std::vector<LinkPlace> places;
  while (places.size() < count) places.push_back({static_cast<std::int32_t>(places.size())});
  return places;
}

}  // namespace

RowWindow::RowWindow(const Task& task) {
  const Convolution* convolution = task.convolution();
  const auto* pooling = task.operation<Pooling>();
  if (convolution == nullptr && pooling == nullptr) return;
  const Window& window = convolution != nullptr ? convolution->window : pooling->window;
  stride = window.stride.height;
  reach = (window.size.height - 1) * window.dilation.height + 1;
  pad = window.padding.top;
  if (convolution != nullptr && convolution->pooled) reach += std::exchange(stride, 2 * stride);
}

std::vector<int> Bands::live_rows(std::span<const Member> block) const {
  std::vector<int> live(block.size(), std::min(step, rows));
  for (std::size_t member = live.size() - 1; member > 0; --member) {
    const Task& reader = block[member].task;
    const RowWindow window(reader);
    live[member - 1] = static_cast<int>(std::min<std::int64_t>(
        std::int64_t{1} * live[member] * window.stride + std::max(window.reach - window.stride, 0),
        reader.input().shape.height));
  }
  live.pop_back();
  return live;
}

Recipe recipe_of_layer(const Task& task, Routine routine) {
  const bool has_window_sums = task.exact && task.exact->window_weight != 0;
  const std::size_t inputs = task.inputs.size() + (has_window_sums ? 1 : 0);
  LinkTable table(task);
  table.add(task, std::move(routine), input_places(inputs), {LinkPlace::output});
  return table.finish(inputs, 0, 0);
}

Recipe recipe_of_group(const Task& group, std::span<const LinkStage> stages) {
  const InnerTensors inner(group, stages);
  std::vector<LinkPlace> places = input_places(group.inputs.size());
  for (const InnerTensors::Place& place : inner.places)
    places.push_back({buffer_of(place.home), static_cast<std::uint32_t>(place.offset)});

  LinkTable table(group);
  const std::vector<Task> layers = group.layers();
  for (std::size_t index = 0; const LinkStage& stage : stages) {
    for (const std::size_t end = index + stage.members; index < end; ++index) {
      if (inner.places[index].is_joined) continue;
      const Member& member = group.members[index];
      Task layer = layers[index];
      layer.output = inner.places[index].tensor;
      std::vector<LinkPlace> inputs;
      for (const std::size_t source : member.sources) {
        if (source >= group.inputs.size())
          layer.inputs[inputs.size()] = inner.places[source - group.inputs.size()].tensor;
        inputs.push_back(places[source]);
      }
      table.add(layer, routine_writer_of(member)->routine(layer, member.choice.settings), inputs,
                places[group.inputs.size() + index], stage, index);
    }
  }
  return table.finish(group.inputs.size(), inner.shared_bytes, inner.ring_bytes);
}

}  // namespace cnn
