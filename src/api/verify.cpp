#include "cnn/verify.hpp"

#include "api/session_state.hpp"
#include "core/fail.hpp"
#include "engine/check/check.hpp"
#include "engine/check/transfer.hpp"
#include "graph/in_model_order.hpp"

namespace cnn {

std::vector<StepCheck> verify(const Model& model, const ImageSource& images,
                              const SessionOptions& options) {
  return with_device_errors([&] {
    model.data().require_images();
    Context context(select_device(options.device));
    Network network(context, graph_to_plan(model.data(), options), plan_options(options),
                    options.progress);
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
    // Each step is judged on its own input, so any normalisation will do.
    ModelData data = model.data();
    data.normalisation.assumed = false;
    Classifier(network, data.normalisation).feed(InModelOrder(images, data), 0, count);
    network.step_through(count, keep_inputs, [&](const Step& step) {
      const auto [error, tolerance] = judge(step, inputs, read(step.output));
      checks.push_back({step.name(), step.algorithm_name(), error, tolerance});
      if (options.progress) options.progress("Verifying", checks.size(), plan.steps.size());
    });
    return checks;
  });
}

}  // namespace cnn
