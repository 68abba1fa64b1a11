#include "cnn/calibrate.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "engine/run/input_check.hpp"
#include "engine/run/network.hpp"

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

Model calibrate(const Model& model, const ImageSource& images, const SessionOptions& options) {
  if (images.size() == 0) fail("there are no images to calibrate on");
  return with_device_errors([&] {
    Network network(model.graph(), {.device = options.device,
                                    .expected_images = images.size(),
                                    .profile = true,
                                    .progress = options.progress});
    std::vector<Range> ranges(network.fused().origins.size(), empty_range);
    for (std::size_t first = 0; first < images.size();) {
      const int count =
          static_cast<int>(std::min<std::size_t>(network.plan().batch(), images.size() - first));
      const auto measure = [&](ValueId value, int tensor) {
        ranges[value] = joined(ranges[value], range_of(network, tensor, count));
      };
      network.step_through(
          images, first, count,
          [&](const Step& step) {
            if (step.inputs[0] == 0) measure(0, 0);
          },
          [&](const Step& step) { measure(step.value, step.output); });
      first += count;
      if (options.progress) options.progress("Calibrating", first, images.size());
    }

    Graph graph = model.graph();
    graph.calibrated_input = ranges[0];
    for (std::size_t value = 1; value < ranges.size(); ++value) {
      graph.layers[network.fused().origins[value] - 1].calibrated = ranges[value];
    }
    return Model(std::move(graph));
  });
}

}  // namespace cnn
