#include "io/model/description.hpp"

#include <map>

#include "graph/check.hpp"
#include "graph/limits.hpp"
#include "io/file/json.hpp"
#include "io/file/text.hpp"
#include "io/labels/class_names.hpp"
#include "io/model/operation_json.hpp"

namespace cnn {
namespace {

constexpr int format_version = 1;
constexpr const char* input_name = "input";

using ValuesByName = std::map<std::string, ValueId>;

/// JSON has no infinity, so null stands for an open end.
Range to_range(const Json& value) {
  if (!value.is_array() || value.size() != 2) fail_expecting("[low, high]", value);
  Range range;
  if (!value[0].is_null()) range.low = to_float(value[0]);
  if (!value[1].is_null()) range.high = to_float(value[1]);
  if (range.low > range.high) fail_expecting("[low, high]", value);
  return range;
}

Json write_range(const Range& range) { return {range.low, range.high}; }

Range to_activation(const Json& value) {
  if (value == "relu") return relu;
  if (!value.is_array()) fail_expecting(R"("relu" or [low, high])", value);
  return to_range(value);
}

void read_input(const Json& object, Graph& graph) {
  Fields input(object);
  graph.input = input.required("shape", to_shape);
  if (graph.input.channels > limits::side) fail("shape: the limit is {} channels", limits::side);
  const auto per_channel = [&](const Json& value) {
    if (!value.is_array()) return std::vector(graph.input.channels, to_float(value));
    if (std::ssize(value) != graph.input.channels) fail_expecting("one for each channel", value);
    return list_of(to_float)(value);
  };
  graph.normalisation = {input.required("mean", per_channel), input.required("std", per_channel)};
  graph.calibrated_input = input.optional("calibrated", to_range);
  input.refuse_others();
}

Layer read_layer(const Json& object, const ValuesByName& values) {
  Fields fields(object);
  Layer layer{.operation = read_operation(fields)};
  layer.name = fields.optional("name", to_text)
                   .value_or(fmt::format("{}_{}", fields.required("op", to_text), values.size()));
  if (values.contains(layer.name)) fail("the name {} is taken", excerpt(layer.name));

  const auto inputs = fields.optional("inputs", list_of(to_text));
  for (const std::string& name : inputs.value_or(std::vector<std::string>())) {
    if (!values.contains(name)) fail("no layer before it is named {}", excerpt(name));
    layer.inputs.push_back(values.at(name));
  }
  if (std::holds_alternative<Convolution>(layer.operation) && layer.inputs.size() > 1) {
    fail("a convolution takes one input; join branches with an add");
  }
  layer.clamp = fields.optional("activation", to_activation).value_or(Range{});
  layer.calibrated = fields.optional("calibrated", to_range);
  fields.refuse_others();
  return layer;
}

void read_layers(const Json& list, Graph& graph) {
  if (!list.is_array() || list.empty()) fail_expecting("a list of layers", list);
  ValuesByName values{{input_name, 0}};
  for (const Json& object : list) {
    const Layer layer =
        within(fmt::format("layer {}", values.size()), [&] { return read_layer(object, values); });
    values[layer.name] = graph.append(layer);
  }
}

std::vector<std::string> read_classes(Fields& model, std::size_t outputs) {
  std::vector<std::string> numbers = numbered_classes(outputs);
  if (auto names = model.optional("classes", list_of(to_text))) {
    if (names->size() != outputs) fail("expected {} classes, found {}", outputs, names->size());
    return *names;
  }
  return numbers;
}

Json write_layer(const Graph& graph, const Layer& layer) {
  Json object = write_operation(layer.operation);
  object["name"] = layer.name;
  for (const ValueId value : layer.inputs) {
    object["inputs"].push_back(value == 0 ? input_name : graph.layers.at(value - 1).name);
  }
  if (layer.clamp != Range{}) object["activation"] = write_range(layer.clamp);
  if (layer.calibrated) object["calibrated"] = write_range(*layer.calibrated);
  return object;
}

}  // namespace

Graph parse_description(std::string_view text) {
  const Json root = parse_json(text);
  Fields model(root);
  if (const int version = model.required("version", to_int); version != format_version) {
    fail("its format version is {}, and this build reads version {}", version, format_version);
  }
  Graph graph;
  model.required("input", [&](const Json& input) { read_input(input, graph); });
  read_layers(model.at("layers"), graph);
  graph.class_names = read_classes(model, graph.shape_of(graph.output()).size());
  model.refuse_others();
  return graph;
}

std::string describe(const Graph& graph) {
  Json input{{"shape", write_shape(graph.input)},
             {"mean", graph.normalisation.mean},
             {"std", graph.normalisation.deviation}};
  if (graph.calibrated_input) input["calibrated"] = write_range(*graph.calibrated_input);

  Json layers = Json::array();
  std::set<std::string> names{input_name};
  for (const Layer& layer : graph.layers) {
    if (!names.insert(layer.name).second) fail("the name {} is taken", excerpt(layer.name));
    layers.push_back(write_layer(graph, layer));
  }
  return dump_json({{"version", format_version},
                    {"input", input},
                    {"classes", graph.class_names},
                    {"layers", layers}});
}

}  // namespace cnn
