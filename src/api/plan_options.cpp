#include "api/plan_options.hpp"

#include "core/fail.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "ops/conv/user/user_kernel.hpp"

namespace cnn {
namespace {

std::shared_ptr<const Algorithm> read_kernel(const std::filesystem::path& path) {
  const InputFile file(path);
  if (file.size() > limits::kernel_bytes)
    fail("{}: a kernel file may have {} bytes, and it has {}", file.name(), limits::kernel_bytes,
         file.size());
  return user_kernel({file.name(), read_text(file)});
}

}  // namespace

PlanOptions plan_options(const SessionOptions& options) {
  PlanOptions made{.precision = options.precision,
                   .batch = options.batch,
                   .expected_images = options.expected_images,
                   .forced = {named_algorithm(options.algorithm)},
                   .tuning_file = options.tuning_file};
  if (options.kernel_file.empty()) return made;
  if (!options.algorithm.empty())
    fail("a kernel file takes the place of an algorithm, so give only one");
  if (options.precision != Precision::fp32)
    fail("{}: a kernel file runs only in fp32", options.kernel_file.string());
  made.users_kernel = read_kernel(options.kernel_file);
  made.forced = {made.users_kernel.get()};
  return made;
}

Graph graph_to_plan(const ModelData& model, const SessionOptions& options) {
  model.require_sizes();
  return options.purpose == Purpose::run ? model.graph : logits_graph(model);
}

}  // namespace cnn
