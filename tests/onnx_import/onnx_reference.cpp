// onnx_reference MODEL IMAGES LOGITS runs a model on the float64 reference, between raw float32
// files, and prints its fused layers. It lets hundreds of imports be checked without the seconds
// that building each one's kernels would take.
//
// onnx_reference --sizes MODEL HEIGHT WIDTH... pads each size to one that the model takes, and
// prints a line of JSON on its graph. A parameter is a number, the same wherever it is shared.

#include <fmt/ranges.h>

#include <map>
#include <span>

#include "cnn/error.hpp"
#include "cnn/model.hpp"
#include "cnn/output_file.hpp"
#include "graph/fuse.hpp"
#include "graph/memo.hpp"
#include "graph/model_data.hpp"
#include "io/file/input_file.hpp"
#include "reference/reference.hpp"

namespace {

using namespace cnn;

void gather_parameters(const auto& operation, std::vector<Parameters>& found) {
  if constexpr (requires { operation.weights; }) found.push_back(operation.weights);
  if constexpr (requires { operation.bias; }) found.push_back(operation.bias);
  if constexpr (requires { operation.epilogue; }) {
    for (const ElementwiseList* list : {&operation.prologue, &operation.epilogue}) {
      for (const Elementwise& step : *list)
        std::visit([&](const auto& each) { gather_parameters(each, found); }, step.operation);
    }
  }
}

std::vector<double> without_padding(const GraphOutput& output, std::vector<double> values) {
  if (output.varying_axis < 0) return values;
  std::size_t inner = 1;
  for (const int size : std::span(output.dims).subspan(output.varying_axis + 1)) inner *= size;
  std::vector<double> live;
  for (std::size_t at = 0; at + 1 < values.size(); ++at) {
    const std::size_t place = at / inner % output.dims[output.varying_axis];
    if (static_cast<double>(place) < values.back()) live.push_back(values[at]);
  }
  return live;
}

/// As a session does, it keeps the first size's parameters. All others are number 0.
void describe_sizes(const Model& model, std::span<char*> sizes) {
  std::map<Parameters, std::size_t> numbers;
  for (bool is_first = true; sizes.size() >= 2; sizes = sizes.subspan(2), is_first = false) {
    const auto [height, width] = model.padded_size(std::stoi(sizes[0]), std::stoi(sizes[1]));
    const Graph graph = fuse(model.with_input_size(height, width).data().graph).graph;
    std::vector<std::string> layers;
    for (const Layer& layer : graph.layers) {
      std::vector<Parameters> own;
      std::visit([&](const auto& operation) { gather_parameters(operation, own); },
                 layer.operation);
      std::vector<std::size_t> known;
      for (const Parameters& each : own) {
        if (is_first) numbers.emplace(each, numbers.size() + 1);
        known.push_back(numbers.contains(each) ? numbers.at(each) : 0);
      }
      layers.push_back(fmt::format(R"("{}": [{}])", layer.name, fmt::join(known, ", ")));
    }
    fmt::print("{{\"size\": [{}, {}], \"remembered\": {}, \"layers\": {{{}}}}}\n", height, width,
               graph.memo->size(), fmt::join(layers, ", "));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::span arguments(argv, argc);
  if (arguments.size() > 2 && std::string_view(arguments[1]) == "--sizes") {
    describe_sizes(Model::load(arguments[2]), arguments.subspan(3));
    return 0;
  }
  if (arguments.size() != 4) throw InputError("usage: onnx_reference MODEL IMAGES LOGITS");
  const ModelData model = Model::load(arguments[1]).data();
  // It gives what enters a head that is one last layer, and otherwise the output as it is.
  const ValueId last = model.graph.outputs.back().value;
  const bool has_head = !model.classifier.obstacle && model.classifier.scores == Scores::logits &&
                        !has_one_score(model) &&
                        model.graph.layer_of(last).inputs.front() == model.classifier.logits;
  const Graph graph = fuse(has_head ? logits_graph(model) : stored_graph(model)).graph;
  for (const Layer& layer : graph.layers) fmt::print("{}\n", layer.name);

  const InputFile file(arguments[2]);
  const auto pixels = file.values<float>(0, file.size() / sizeof(float));
  const Maps images{static_cast<int>(pixels.size() / graph.shape_of(0).size()),
                    graph.shape_of(0),
                    {pixels.begin(), pixels.end()}};
  const std::vector<double> logits =
      without_padding(graph.outputs.front(), reference::run(graph, {images}).front().values);
  OutputFile output(arguments[3]);
  output.write_values(std::vector<float>(logits.begin(), logits.end()));
  output.commit();
} catch (const cnn::InputError& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
