#include "cnn/calibrate.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "engine/run/classifier.hpp"
#include "engine/run/input_check.hpp"
#include "graph/in_model_order.hpp"

namespace cnn {
namespace {

/// Of a channels-last fp32 tensor's real channels.
Range range_of(const Network& network, int index, int images) {
  Tensor tensor = network.plan().tensors[index];
  tensor.images = images;
  Range range = empty_range;
  network.context().map(network.buffer_of(index), tensor.bytes(), CL_MAP_READ, [&](auto data) {
    const std::span values(reinterpret_cast<const float*>(data.data()), tensor.size());
    for (std::size_t pixel = 0; pixel < values.size(); pixel += tensor.stored_channels()) {
      for (const float value : values.subspan(pixel, tensor.shape.channels)) {
        if (!std::isfinite(value)) fail("a calibration image gives values that are not finite");
        range = joined(range, {value, value});
      }
    }
  });
  return range;
}

}  // namespace

Model calibrate(const Model& model, const ImageSource& images, const SessionOptions& options,
                Int8Layers /*layers*/) {
  if (images.size() == 0) fail("there are no images to calibrate on");
  return with_device_errors([&] {
    ModelData data = model.sized_for(images.shape()).data();
    data.require_images();
    // A classifier stores its logits, which the whole graph might fuse with its head.
    Graph graph = data.graph;
    if (!graph.is_output(data.logits)) graph.outputs.push_back({data.logits});
    Context context(select_device(options.device));
    Network network(context, graph, {.expected_images = images.size(), .calibrating = true},
                    options.progress);
    Classifier entry(network, data.normalisation, Head::softmax, images.pixel_type());
    std::vector<Range> ranges(network.fused().origins.size(), empty_range);
    for (std::size_t first = 0; first < images.size();) {
      const int count =
          static_cast<int>(std::min<std::size_t>(network.plan().batch(), images.size() - first));
      const auto measure = [&](ValueId value, int tensor) {
        ranges[value] = joined(ranges[value], range_of(network, tensor, count));
      };
      entry.feed(InModelOrder(images, data), first, count);
      measure(0, network.plan().inputs.front());
      network.step_through(
          count, [](const Step&) {}, [&](const Step& step) { measure(step.value, step.output); });
      first += count;
      if (options.progress) options.progress("Calibrating", first, images.size());
    }

    for (std::size_t value = 0; value < ranges.size(); ++value) {
      data.graph.calibrated(network.fused().origins[value]) = ranges[value];
    }
    return Model(std::move(data));
  });
}

}  // namespace cnn
