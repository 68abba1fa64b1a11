#pragma once

#include <doctest/doctest.h>

#include "engine/check/check.hpp"
#include "engine/check/transfer.hpp"
#include "kernels/harness.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/gpu/matrix_unit.hpp"
#include "units/instruction_models.hpp"

// Runs another device's kernels on this one, with a model in place of the one instruction.
namespace cnn::test {

inline Capabilities gpu_with(std::set<Instructions> instructions) {
  instructions.insert(Instructions::portable);
  return {.info = {.name = "modelled", .kind = DeviceKind::gpu, .compute_units = 1},
          .largest_work_group = 256,
          .local_bytes = 32 << 10,
          .instructions = std::move(instructions)};
}

inline const MatrixUnit& unit_named(std::string_view name) {
  const auto found = std::ranges::find(matrix_units(), name, &MatrixUnit::name);
  REQUIRE(found != matrix_units().end());
  return *found;
}

inline Precision precision_of(const MatrixUnit& unit) {
  return unit.element == Element::u8 ? Precision::int8 : Precision::fp16;
}

inline const Algorithm& algorithm_of(const MatrixUnit& unit) {
  return unit.is_dot_product() ? gpu_packed() : gpu_matrix();
}

inline Task task_on(const MatrixUnit& unit, const Case& tried) {
  return task_of(tried, gpu_with({unit.instructions}), precision_of(unit));
}

inline std::string with_model(std::string source) {
  const std::size_t start = source.find("#define WORDS_2(");
  REQUIRE(start != std::string::npos);
  const std::size_t end = source.find("\n}\n", source.find("Fragment multiply_fragments(")) + 2;
  source.replace(start, end - start, instruction_models);
  const auto replace = [&](std::string_view from, std::string_view to) {
    if (const std::size_t at = source.find(from); at != std::string::npos)
      source.replace(at, from.size(), to);
  };
  replace("local Stage stages[STAGES];",
          "local Stage stages[3 + 64 * TILE_ITEMS / sizeof(Stage) + 1];");
  replace("__attribute__((intel_reqd_sub_group_size(LANES)))", "");
  return source;
}

/// On the CPU, whatever device the other tests take.
inline Context& modelling_context() {
  // Never destroyed: at exit, some drivers are gone before it.
  static Context& context = *new Context(select_device("cpu"));
  return context;
}

inline Recipe modelled_recipe(const Plan& plan) {
  Recipe recipe = plan.recipe_of(plan.steps.back());
  recipe.source = with_model(recipe.source.text());
  return recipe;
}

/// `changes` replace settings of the algorithm's guess.
inline Plan plan_alone(const Task& task, const Algorithm& algorithm, Settings changes = {}) {
  REQUIRE(algorithm.takes(task));
  changes.merge(algorithm.guess(task));
  INFO(to_string(changes));
  REQUIRE(algorithm.accepts(task, changes));
  return lay_out_alone(task, {&algorithm, changes});
}

inline void check_modelled(const Plan& plan, int images) {
  const Step& step = plan.steps.back();
  INFO(to_string(step.choice.settings));
  const Sample sample = with_device_errors(
      [&] { return run_alone(modelling_context(), plan, step, modelled_recipe(plan), images); });
  const Verdict verdict = judge(plan, step, sample.inputs, sample.output);
  CHECK(sample.sound);
  CHECK(verdict.error <= verdict.tolerance);
}

/// For one image, which stands for each of the step's inputs.
inline std::vector<double> output_for(const Plan& plan, const Maps& input) {
  const Step& step = plan.steps.back();
  const Recipe recipe = modelled_recipe(plan);
  Context& context = modelling_context();
  const Bindings bindings = private_bindings(context, plan, step, recipe, 0);
  for (const cl::Buffer& buffer : bindings.inputs)
    upload(context, buffer, plan.tensors[step.inputs.front()], input);
  LoadedStep loaded(context, recipe);
  loaded.bind(bindings);
  loaded.enqueue(1);
  return download(context, bindings.output, plan.tensors[step.output], 1).values;
}

}  // namespace cnn::test
