// The runner on both kinds of memory. Small enough to run under ThreadSanitizer.

#include "engine/run/runner.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <future>
#include <numeric>

#include "cnn/session.hpp"
#include "engine/run/part_sizes.hpp"
#include "engine/run/router.hpp"
#include "engine/run/tensor_call.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

/// Large enough that a few images are staged by several threads, and come back in several pieces.
constexpr Shape doubled_shape{3, 128, 160};

/// Its output is twice its input.
ModelData doubling_model() {
  Graph graph = Graph::taking(doubled_shape);
  graph.append({"twice", Arithmetic{}, {0, 0}});
  // An output is kept in fp32, so it takes a further layer for the sum to be a half.
  graph.append({"same", Arithmetic{Arithmetic::Kind::max}, {1, 1}});
  graph.output_last();
  return {graph, {{0, 0, 0}, {1, 1, 1}}, {.logits = graph.last()}};
}

Model doubling() {
  ModelData data = doubling_model();
  data.classifier.obstacle = InputError("it gives a map");
  return Model(data);
}

/// Whole numbers that halves hold, and their doubles too.
HostTensor counting(int images, int start) {
  std::vector<float> values(images * doubled_shape.size());
  for (std::size_t at = 0; at < values.size(); ++at)
    values[at] = static_cast<float>((start + at) % 1021);
  return {{images, 3, 128, 160}, std::move(values)};
}

bool is_multiple(const HostTensor& result, const HostTensor& input, float factor = 2) {
  const HostTensor found = result.as(ValueType::float32);
  const HostTensor given = input.as(ValueType::float32);
  return found.shape == given.shape &&
         std::ranges::equal(found.values<float>(), given.values<float>(),
                            [&](float one, float other) { return one == factor * other; });
}

/// A runner whose device is taken to have memory of its own, or not.
struct Rig {
  explicit Rig(bool discrete) : context(device_with(discrete)) {}

  static Device device_with(bool discrete) {
    Device device = select_device("");
    device.capabilities.discrete = discrete;
    return device;
  }

  HostTensor run(const HostTensor& input, const RunOptions& options = {},
                 std::function<void(const FinishedPart&)> on_part = {}) {
    TensorCall tensors(router.network(), model, {{"input", input}}, input.shape[0], options);
    if (!router.is_ready_for(tensors.signature())) router.prepare_for(tensors.signature());
    const Route route = router.route(tensors.signature());
    tensors.call().work = &route;
    tensors.call().on_part = std::move(on_part);
    runner.run(tensors.call());
    return tensors.finish().at("output");
  }

  ModelData model = doubling_model();
  Context context;
  Router router{Network(context, model.graph, {.precision = Precision::fp16, .batch = 12})};
  Runner runner{context};
};

TEST_CASE("the calls of several threads share a runner, and one's overflow is its own") {
  for (const bool discrete : {false, true}) {
    Rig rig(discrete);
    const HostTensor mine = HostTensor::empty({25, 3, 128, 160});
    CHECK(is_multiple(rig.run(counting(25, 0), {{{"output", mine}}}), counting(25, 0)));
    std::vector<std::future<bool>> threads;
    for (const int images : {1, 2, 13, 30}) {
      threads.push_back(std::async(std::launch::async, [&rig, images] {
        bool right = true;
        for (int call = 0; call < 3; ++call)
          right &= is_multiple(rig.run(counting(images, call)), counting(images, call));
        return right;
      }));
    }
    const HostTensor large = counting(14, 0);
    large.writable_values<float>().back() = 40'000;
    for (int call = 0; call < 3; ++call) CHECK_REFUSED(rig.run(large), "twice passed 65,504");
    for (std::future<bool>& thread : threads) CHECK(thread.get());
    large.writable_values<float>().back() = 70'000;
    CHECK_REFUSED(rig.run(large), "passed 65,504");
    large.writable_values<float>().back() = -INFINITY;
    CHECK(is_multiple(rig.run(large), large));
  }
}

TEST_CASE("a call that is stopped writes nothing afterwards, and the runner serves on") {
  for (const bool discrete : {false, true}) {
    Rig rig(discrete);
    const HostTensor input = counting(48, 0);
    const std::shared_ptr<void> pinned = rig.context.memory()->lend(input.bytes().size());
    const HostTensor out = HostTensor::view(input.shape, ValueType::float32, pinned.get());
    const auto stop = [](const FinishedPart&) { throw InputError("stopped"); };
    CHECK_REFUSED(rig.run(input, {{{"output", out}}}, stop), "stopped");
    std::ranges::fill(out.writable_values<float>(), -1);
    CHECK(is_multiple(rig.run(input), input));
    CHECK(std::ranges::count(out.values<float>(), -1) == std::ssize(out.values<float>()));
  }
}

TEST_CASE("outputs stay on the device, or take an input's place, in any number of parts") {
  for (const bool discrete : {false, true}) {
    Rig rig(discrete);
    for (const int images : {1, 25}) {
      const HostTensor input = counting(images, 7);
      const HostTensor kept = rig.run(input, {.keep = {"output"}});
      REQUIRE(kept.is_on_device());
      CHECK(is_multiple(rig.run(rig.run(kept, {.keep = {"output"}})), input, 8));
      CHECK(is_multiple(kept, input));

      // The first part's results would overwrite the second part's input.
      const HostTensor both = counting(images + 1, 7);
      rig.run(both.rows(0, images), {{{"output", both.rows(1, images)}}});
      CHECK(is_multiple(both.rows(1, images), input));
    }
  }
}

TEST_CASE("lent memory is bounded, and comes back to be lent again") {
  const Context context(Rig::device_with(true));
  DeviceMemory& memory = *context.memory();
  std::shared_ptr<void> first = memory.lend(3000, 5000);
  const std::span bytes(static_cast<const std::byte*>(first.get()), 3000);
  CHECK(memory.reaches(bytes.subspan(10)));
  CHECK_FALSE(memory.reaches({&bytes[10], 3000}));
  CHECK(memory.lend(3000, 5000) == nullptr);
  first.reset();
  CHECK_FALSE(memory.reaches(bytes));
  CHECK(memory.lend(2500, 5000).get() == bytes.data());
}

TEST_CASE("a large call is cut into short parts only where transfers overlap with work") {
  Rig rig(false);
  const Signature signature = TensorCall::usual_signature(rig.router.network(), rig.model);
  rig.router.prepare_for(signature);
  const Route route = rig.router.route(signature);
  const Call call{&route, {{.image_bytes = 400'000}}, {{.image_bytes = 100}}, 700, 256};
  PartSizes shared(call, false);
  CHECK(shared.next() == 700 - 2 * 256);
  CHECK(shared.next() == 256);

  PartSizes apart(call, true);
  std::vector<int> parts{apart.next()};
  while (parts.back() < 256) parts.push_back(apart.next());
  CHECK(parts.size() > 2);
  CHECK(std::reduce(parts.begin(), parts.end()) == 700 - 256);
}

TEST_CASE("submitted calls end before their session does, and their results outlive it") {
  std::vector<std::future<NamedTensors>> calls;
  HostTensor kept;
  {
    Session session(doubling(), {.precision = Precision::fp16, .purpose = Purpose::run});
    // They outgrow the plan while others are in flight.
    for (int images = 1; images < 8; ++images)
      calls.push_back(session.submit({{"input", counting(images, images)}}));
    calls.push_back(session.submit({{"image", counting(1, 0)}}));
    kept = session.run({{"input", counting(2, 0)}}, {.keep = {"output"}}).at("output");
  }
  CHECK_REFUSED(calls.back().get(), "no input 'image'");
  for (int images = 1; images < 8; ++images)
    CHECK(is_multiple(calls[images - 1].get().at("output"), counting(images, images)));
  Session other(doubling(), {.precision = Precision::fp16, .purpose = Purpose::run});
  CHECK(is_multiple(other.run({{"input", kept}}).at("output"), counting(2, 0), 4));
}

}  // namespace
}  // namespace cnn::test
