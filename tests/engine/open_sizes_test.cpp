#include <doctest/doctest.h>

#include <random>
#include <set>

#include "api/model_keeper.hpp"
#include "reference/reference.hpp"
#include "support/open_networks.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

HostTensor noise_tensor(Extent size, int images) {
  const Maps maps = noise_maps({3, size.height, size.width}, images);
  return {{images, 3, size.height, size.width},
          std::vector<float>(maps.values.begin(), maps.values.end())};
}

std::set<std::string> sources_in(const Session& session) {
  std::set<std::string> sources;
  for (const StepInfo& step : session.steps()) sources.insert(step.source);
  return sources;
}

TEST_CASE(
    "after its first call, an open model's sizes and batches take no program and no weights") {
  const GraphAt graph_at = mobile_network();
  Session session{Model(open_model(graph_at))};
  CHECK_REFUSED((void)session.batch(), "leaves the size of axis 2 of its input 'input' open");
  session.run({{"input", noise_tensor({20, 20}, 1)}});
  const std::set<std::string> built = sources_in(session);

  std::mt19937 generator;
  const auto draw = [&](int most) { return static_cast<int>(1 + generator() % most); };
  for (int call = 0; call < 40; ++call) {
    const Extent size = call == 0 ? Extent{1, 1} : Extent{draw(24), draw(24)};
    const int images = draw(5);
    INFO(size.height, "x", size.width, ", ", images, " images");
    const HostTensor output = session.run({{"input", noise_tensor(size, images)}}).at("output");
    CHECK(std::ranges::includes(built, sources_in(session)));
    Graph graph = graph_at(size);
    graph.output_last();
    const Maps expected =
        reference::run(graph, {noise_maps({3, size.height, size.width}, images)}).back();
    const std::span<const float> found = output.values<float>();
    CHECK(std::ranges::equal(found, expected.values,
                             [](float own, double right) { return std::abs(own - right) < 1e-4; }));
  }
}

TEST_CASE("an open model holds its weights once, and working memory for the sizes in use") {
  Sketch sketch({3, 16, 16});
  sketch.convolve({.outputs = 256});
  sketch.convolve({.outputs = 1024});
  sketch.convolve({.outputs = 3});
  constexpr std::size_t weight_bytes = sizeof(float) * 256 * 1024;
  Session session{Model(open_model(at_any_size(sketch.graph)))};
  const auto bytes_after = [&](Extent size) {
    session.run({{"input", noise_tensor(size, 1)}});
    return session.device_bytes();
  };
  const std::size_t small = bytes_after({4, 10});
  CHECK(small > weight_bytes);
  for (int width = 1; width < 40; ++width)
    CHECK(bytes_after({1, width}) < small + weight_bytes / 2);

  CHECK(bytes_after({64, 64}) > small + weight_bytes);
  for (int call = 0; call < 300; ++call) bytes_after({1, 1});
  CHECK(session.device_bytes() < small + weight_bytes / 2);
}

TEST_CASE("the demand is the size that most of the time goes to, however many calls others make") {
  const Workload small{{{1, 3, 8, 8}}, 1};
  const Workload large{{{1, 3, 8, 8}}, 32};
  Demand demand;
  const auto spell_of = [&](double small_seconds) {
    for (int call = 0; call < 10; ++call) CHECK(!demand.note(small, small_seconds / 10, 1));
    return demand.note(large, 1.01 - small_seconds, 1).value();
  };
  CHECK(spell_of(0.3).usual == large);
  CHECK(spell_of(0.4).steady_spells == 2);
  const Demand::Verdict changed = spell_of(0.9);
  CHECK(changed.usual == small);
  CHECK(changed.similar_spells == 1);
}

/// The device stands for a GPU, and calls only claim to have taken time.
struct Kept {
  explicit Kept(Model kept) : model(std::move(kept)) {}

  static Device passed_off_as_gpu() {
    Device device = select_device("");
    device.capabilities.info.kind = DeviceKind::gpu;
    return device;
  }

  /// Returns the model that takes over.
  std::shared_ptr<LoadedModel> keep_calling(const Request& request) {
    const std::shared_ptr<LoadedModel> first = keeper.for_call(request);
    for (int call = 0; call < 10'000 && keeper.for_call(request) == first; ++call) {
      std::ignore = first->model_for(request);
      keeper.note(request, 1);
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return keeper.for_call(request);
  }

  Model model;
  SessionOptions options{.purpose = Purpose::run};
  ModelKeeper keeper{model, options, passed_off_as_gpu()};
};

ModelData one_layer() {
  Sketch sketch({3, 16, 16});
  sketch.add(Activation{}, {}, relu);
  return open_model(at_any_size(sketch.graph));
}

TEST_CASE("a size that keeps coming gets constants, and other sizes keep the open kernels") {
  Kept kept{Model(one_layer())};
  const Request steady{Purpose::run, {{1, 3, 5, 7}}, 1};
  const Request other{Purpose::run, {{1, 3, 6, 7}}, 1};
  CHECK(!kept.keeper.for_call(steady)->has_constants_for(steady.workload()));
  const std::shared_ptr<LoadedModel> second = kept.keep_calling(steady);
  CHECK(second->has_constants_for(steady.workload()));
  CHECK(second->model_for(other).input_shape() == Shape{3, 6, 7});
  CHECK(!second->has_constants_for(other.workload()));
}

TEST_CASE("a larger batch waits for no kernels, and gets its own once it keeps coming") {
  Kept kept{Model(one_layer()).sized_for({3, 5, 7})};
  const Request single{Purpose::run, {{1, 3, 5, 7}}, 1};
  const Request many{Purpose::run, single.dims, 30};
  const std::shared_ptr<LoadedModel> first = kept.keeper.for_call(single);
  CHECK(kept.keeper.for_call(many) == first);
  CHECK(kept.keep_calling(many)->home().images == 32);
  CHECK(kept.keep_calling(single)->home().images == 1);
}

}  // namespace
}  // namespace cnn::test
