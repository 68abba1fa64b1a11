#include "cnn/peak.hpp"

#include <algorithm>

#include "core/stopwatch.hpp"
#include "device/context.hpp"
#include "engine/tune/timer.hpp"
#include "ops/base/source.hpp"

namespace cnn {

double measure_peak(const DeviceInfo& device) {
  return with_device_errors([&] {
    Context context(select_device(std::to_string(device.index)));
    const Capabilities& capabilities = context.capabilities();
    constexpr int chains = 12;
    const int lanes = vector_width(capabilities);
    cl::Kernel kernel;
    context.fit_work_groups([&] {
      kernel = cl::Kernel(
          context.program(Source(capabilities).define("CHAINS", chains).text_of("base/peak.cl")),
          "multiply_add");
      context.require_work_group(kernel, usual_group_size(capabilities));
    });
    const int group_size = usual_group_size(capabilities);
    const std::size_t items = std::size_t{1} * device.compute_units * 16 * group_size;

    const cl::Buffer totals = context.allocate(items * lanes * sizeof(float));
    kernel.setArg(0, totals);
    kernel.setArg(1, 0.5F);

    // Runs grow until they are long enough to hide the launch, and the best of five such counts.
    double peak = 0;
    for (int rounds = 256, long_runs = 0; long_runs < 5;) {
      kernel.setArg(2, rounds);
      const Stopwatch stopwatch;
      context.queue().enqueueNDRangeKernel(kernel, cl::NullRange, items, group_size);
      context.queue().finish();
      const double seconds = stopwatch.seconds();
      peak = std::max(peak, 2.0 * chains * lanes * rounds * static_cast<double>(items) / seconds);
      if (seconds < 0.02) {
        rounds *= 2;
      } else {
        ++long_runs;
      }
    }
    return peak;
  });
}

double measure_bandwidth(const DeviceInfo& device) {
  return with_device_errors([&] {
    Context context(select_device(std::to_string(device.index)));
    const Capabilities& capabilities = context.capabilities();
    const std::size_t bytes =
        std::min({std::size_t{128} << 20, capabilities.largest_buffer, device.memory_bytes / 4});
    const std::size_t vectors = bytes / sizeof(float) / vector_width(capabilities);
    const Bindings buffers{{context.allocate(bytes)}, context.allocate(bytes)};
    context.queue().enqueueFillBuffer(buffers.inputs.front(), 1.F, 0, bytes);
    double seconds = 0;
    context.fit_work_groups([&] {
      Recipe recipe{Source(capabilities).text_of("base/copy.cl")};
      recipe.launches = {launch_over(
          capabilities, "copy", [vectors](std::size_t) { return vectors; },
          {argument::Input{}, argument::Output{}, argument::Number{static_cast<int>(vectors)}})};
      LoadedStep copy(context, recipe);
      copy.bind(buffers);
      seconds = StepTimer(context).time(copy, 1, 1);
    });
    return 2 * static_cast<double>(bytes) / seconds;
  });
}

}  // namespace cnn
