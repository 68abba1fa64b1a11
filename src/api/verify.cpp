#include "cnn/verify.hpp"

#include "api/plan_options.hpp"
#include "core/fail.hpp"
#include "engine/check/check.hpp"
#include "engine/check/transfer.hpp"
#include "engine/run/job.hpp"
#include "engine/run/router.hpp"
#include "engine/run/tensor_call.hpp"

namespace cnn {
namespace {

/// With the entry for those images, and the head or every output's exit.
Signature signature_to_verify(const Network& network, const ModelData& model, PixelType type,
                              Purpose purpose) {
  Signature signature = classifying_signature(model, type);
  if (purpose == Purpose::classify) return signature;
  const Holding entry = signature.front();
  signature = TensorCall::usual_signature(network, model);
  signature.front() = entry;
  return signature;
}

}  // namespace

std::vector<StepCheck> verify(const Model& model, const ImageSource& images,
                              const SessionOptions& options) {
  return with_device_errors([&] {
    const ModelData& data = model.data();
    data.require_images();
    require_shape_of(images, data);
    Context context(select_device(options.device));
    Router router({context, graph_to_plan(data, options), plan_options(options), options.progress});
    const int batch = router.network().plan().batch();
    if (images.size() == 0 || std::cmp_greater(images.size(), batch))
      fail("verify takes 1 to {} images, which is one batch, not {}", batch, images.size());
    const int count = static_cast<int>(images.size());
    const Signature signature =
        signature_to_verify(router.network(), data, images.pixel_type(), options.purpose);
    router.prepare_for(signature);
    const Route route = router.route(signature);

    const std::size_t bytes = count * images.bytes_per_image();
    const std::vector pixels{context.allocate(bytes)};
    context.map(pixels.front(), bytes, CL_MAP_WRITE_INVALIDATE_REGION,
                [&](std::span<std::byte> mapped) { images.read(0, mapped); });
    std::vector<cl::Buffer> results;
    for (const Holding& holding : std::span(signature).subspan(1))
      results.push_back(
          context.allocate(plan_edge(router.network().plan(), holding).tensors.back().bytes()));
    std::vector<StepCheck> checks;
    for (const Route::Stage& stage : route.stages()) {
      const Step& step = *stage.step;
      const std::vector<Tensor>& tensors = stage.plan->tensors;
      const Bindings bindings = route.bindings_of(stage, pixels, results);
      std::vector<Maps> inputs;
      inputs.reserve(step.inputs.size());
      for (const int input : step.inputs)
        inputs.push_back(download(context, bindings.inputs[inputs.size()], tensors[input], count));
      route.enqueue(stage, pixels, results, count);
      const auto [error, tolerance] =
          judge(*stage.plan, step, inputs,
                download(context, bindings.output, tensors[step.output], count));
      checks.push_back({step.name(), step.algorithm_name(), error, tolerance});
      if (options.progress) options.progress("Verifying", checks.size(), route.stages().size());
    }
    return checks;
  });
}

}  // namespace cnn
