#include "cnn/verify.hpp"

#include "core/fail.hpp"
#include "engine/check/check.hpp"
#include "engine/check/transfer.hpp"
#include "engine/run/network.hpp"

namespace cnn {

std::vector<StepCheck> verify(const Model& model, const ImageSource& images,
                              const SessionOptions& options) {
  return with_device_errors([&] {
    SessionOptions step_by_step = options;
    step_by_step.profile = true;
    Network network(model.graph(), step_by_step);
    const Plan& plan = network.plan();
    if (images.size() == 0 || std::cmp_greater(images.size(), plan.batch())) {
      fail("verify takes 1 to {} images, which is one batch, not {}", plan.batch(), images.size());
    }
    const int count = static_cast<int>(images.size());
    const auto read = [&](int tensor) {
      return download(network.context(), network.buffer_of(tensor), plan.tensors[tensor], count);
    };

    std::vector<Maps> inputs;
    std::vector<StepCheck> checks;
    const auto keep_inputs = [&](const Step& step) {
      inputs.clear();
      for (const int tensor : step.inputs) inputs.push_back(read(tensor));
    };
    network.step_through(images, 0, count, keep_inputs, [&](const Step& step) {
      checks.push_back(judge(step, inputs, read(step.output)));
      if (options.progress) options.progress("Verifying", checks.size(), plan.steps.size());
    });
    return checks;
  });
}

}  // namespace cnn
