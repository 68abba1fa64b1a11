#include "ops/conv/cpu/links.hpp"

#include <array>
#include <bit>
#include <utility>

#include "core/arithmetic.hpp"
#include "ops/conv/chain.hpp"
#include "ops/conv/convolution.hpp"

namespace cnn {
namespace {

struct LinkPlace {
  enum Buffer : std::int32_t { output = most_link_inputs, shared_scratch, own_scratch };

  std::int32_t buffer = 0;
  std::uint32_t offset = 0;
};

struct Link {
  std::int32_t routine;
  std::array<LinkPlace, most_link_inputs> inputs;
  LinkPlace output;
  std::int32_t sizes, parameters, weights, padding;
  std::int32_t image_group, image_units, job_units, channels, job_channels;
  std::int32_t height;
  RowWindow window;
};

constexpr std::size_t page_bytes = 4096;  // Prefetchers stay within one, so cores share none.

class LinkTable {
 public:
  explicit LinkTable(const Task& task) : task_(&task), recipe_{.pooled = {Constant{}}} {}

  void add(const Task& layer, Routine routine, std::span<const LinkPlace> inputs,
           LinkPlace output) {
    const auto pool = [&](Constant constant) {
      recipe_.pooled.push_back(std::move(constant));
      return static_cast<std::int32_t>(recipe_.pooled.size() - 1);
    };
    const Jobs& jobs = routine.jobs;
    const int channels = layer.output.stored_channels();
    Link link{routine_number(routine.text),
              {},
              output,
              pool(table_of(std::move(routine.sizes))),
              pool(std::move(routine.parameters)),
              pool(std::move(routine.weights)),
              pool(std::move(routine.padding)),
              jobs.image_group,
              static_cast<std::int32_t>(jobs.image_units),
              static_cast<std::int32_t>(jobs.units),
              channels,
              jobs.channels > 0 ? jobs.channels : channels,
              layer.output.shape.height,
              RowWindow(layer)};
    std::ranges::copy(inputs, link.inputs.begin());
    links_.push_back(link);
    recipe_.routines.insert(std::move(routine.text));
    recipe_.instructions = std::max(recipe_.instructions, routine.instructions);
    routine_bytes_ = std::max(routine_bytes_, round_up(routine.scratch_bytes, page_bytes));
  }

  /// Each core's scratch holds what its routines need, and then its rings.
  Recipe finish(std::size_t inputs, std::size_t shared_bytes, std::size_t ring_bytes, Bands bands) {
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
         recipe_.add(counters(128)), recipe_.add_scratch(shared_bytes + cores * own_bytes),
         number(shared_bytes), number(own_bytes), number(links_.size()), Number{bands.rows},
         Number{bands.step}});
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

std::vector<int> Bands::live_rows(const Task& block) const {
  std::vector<int> live(block.members.size(), std::min(step, rows));
  for (std::size_t member = live.size() - 1; member > 0; --member) {
    const Task& reader = block.members[member].task;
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
  return table.finish(inputs, 0, 0, {});
}

Recipe recipe_of_group(const Task& group, Bands bands) {
  std::vector<Task> layers = group.layers();
  std::vector<LinkPlace> places = input_places(group.inputs.size());
  std::size_t shared_bytes = 0;
  std::size_t ring_bytes = 0;
  if (bands.rows == 0) {
    const InnerTensors inner(group);
    for (const std::size_t offset : inner.offsets)
      places.push_back({LinkPlace::shared_scratch, static_cast<std::uint32_t>(offset)});
    shared_bytes = inner.bytes;
  } else {
    for (std::size_t member = 0; const int rows : bands.live_rows(group)) {
      Tensor& ring = layers[member].output;
      ring.ring_rows = static_cast<int>(std::bit_ceil<unsigned>(rows));
      layers[++member].inputs.front() = ring;
      places.push_back({LinkPlace::own_scratch, static_cast<std::uint32_t>(ring_bytes)});
      const std::size_t row_bytes =
          std::size_t{1} * ring.shape.width * ring.pitch() * size_of(ring.element);
      ring_bytes += round_up(ring.ring_rows * row_bytes, page_bytes);
    }
  }
  places.push_back({LinkPlace::output});

  LinkTable table(group);
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const Member& member = group.members[index];
    std::vector<LinkPlace> inputs(member.sources.size());
    std::ranges::transform(member.sources, inputs.begin(), [&](int at) { return places[at]; });
    table.add(layers[index],
              routine_writer_of(member)->routine(layers[index], member.choice.settings), inputs,
              places[group.inputs.size() + index]);
  }
  return table.finish(group.inputs.size(), shared_bytes, ring_bytes, bands);
}

}  // namespace cnn
