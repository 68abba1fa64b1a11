// onnx_reference MODEL IMAGES LOGITS runs a model on the float64 reference, between raw float32
// files, and prints its fused layers. It lets hundreds of imports be checked without the seconds
// that building each one's kernels would take.

#include <fmt/format.h>

#include <span>

#include "cnn/error.hpp"
#include "cnn/model.hpp"
#include "cnn/output_file.hpp"
#include "graph/fuse.hpp"
#include "graph/model_data.hpp"
#include "io/file/input_file.hpp"
#include "reference/reference.hpp"

int main(int argc, char** argv) try {
  using namespace cnn;
  const std::span arguments(argv, argc);
  if (arguments.size() != 4) throw InputError("usage: onnx_reference MODEL IMAGES LOGITS");
  const ModelData model = Model::load(arguments[1]).data();
  // It gives what enters a head that is one last layer, and otherwise the output as it is.
  const ValueId last = model.graph.outputs.back().value;
  const bool has_head = !model.refusal && model.scores == Scores::logits &&
                        !model.has_one_score() &&
                        model.graph.layer_of(last).inputs.front() == model.logits;
  const Graph graph = fuse(has_head ? model.logits_graph() : model.stored_graph()).graph;
  for (const Layer& layer : graph.layers) fmt::print("{}\n", layer.name);

  const InputFile file(arguments[2]);
  const auto pixels = file.values<float>(0, file.size() / sizeof(float));
  const Maps images{static_cast<int>(pixels.size() / graph.shape_of(0).size()),
                    graph.shape_of(0),
                    {pixels.begin(), pixels.end()}};
  const std::vector<double> logits = reference::run(graph, {images}).front().values;
  OutputFile output(arguments[3]);
  output.write_values(std::vector<float>(logits.begin(), logits.end()));
  output.commit();
} catch (const cnn::InputError& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
