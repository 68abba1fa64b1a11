#include "io/model/description.hpp"

#include <map>

#include "graph/check.hpp"
#include "graph/limits.hpp"
#include "io/file/text.hpp"
#include "io/labels/class_names.hpp"
#include "io/model/calibration_json.hpp"
#include "io/model/operation_json.hpp"
#include "io/model/preparation_json.hpp"
#include "io/model/scores.hpp"
#include "json/json.hpp"

namespace cnn {
namespace {

constexpr int format_version = 1;
constexpr const char* input_name = "input";
constexpr const char* unstated_name = "unstated";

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

void read_input(const Json& object, ModelData& model) {
  Fields input(object);
  const Shape shape = input.required("shape", to_shape);
  if (shape.channels > limits::side) fail("shape: the limit is {} channels", limits::side);
  const auto per_channel = [&](const Json& value) {
    if (!value.is_array()) return std::vector(shape.channels, to_float(value));
    if (std::ssize(value) != shape.channels) fail_expecting("one for each channel", value);
    return list_of(to_float)(value);
  };
  if (input.optional("mean", [](const Json& mean) { return mean == unstated_name; })
          .value_or(false)) {
    model.normalisation = {per_channel(0), per_channel(255), /*assumed=*/true};
  } else {
    model.normalisation = {input.required("mean", per_channel), input.required("std", per_channel)};
  }
  model.graph = Graph::taking(shape, input.optional("calibrated", to_range));
  model.preparation = input.optional("pictures", read_preparation).value_or(Preparation());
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
  graph.output_last();
}

/// The sizes in which the model's own file gave its output, such as [1, 10] after a softmax.
Dims to_output_dims(const Json& value, std::size_t values) {
  const Dims dims = list_of(to_int)(value);
  double product = 1;
  for (const int size : dims) product *= std::max(size, 0);
  if (dims.empty() || dims.front() != 1 || product != static_cast<double>(values))
    fail_expecting(fmt::format("a batch of 1 and sizes that hold {} values", values), value);
  return dims;
}

Head to_head(const Json& value) {
  if (value != "softmax" && value != "sigmoid") fail_expecting(R"("softmax" or "sigmoid")", value);
  return value == "sigmoid" ? Head::sigmoid : Head::softmax;
}

ValueType to_whole_type(const Json& value) {
  using enum ValueType;
  for (const ValueType type : {int8, uint8, int32, int64, boolean}) {
    if (to_text(value) == to_string(type)) return type;
  }
  fail_expecting("int8, uint8, int32, int64 or bool", value);
}

Json write_layer(const Graph& graph, const Layer& layer) {
  Json object = write_operation(layer.operation);
  object["name"] = layer.name;
  for (const ValueId value : layer.inputs) {
    object["inputs"].push_back(graph.is_input(value) ? input_name : graph.layer_of(value).name);
  }
  if (layer.clamp != Range{}) object["activation"] = write_range(layer.clamp);
  if (layer.calibrated) object["calibrated"] = write_range(*layer.calibrated);
  return object;
}

}  // namespace

ModelData parse_description(std::string_view text) {
  const Json root = parse_json(text);
  Fields model(root);
  if (const int version = model.required("version", to_int); version != format_version) {
    fail("its format version is {}, and this build reads version {}", version, format_version);
  }
  ModelData data;
  model.required("input", [&](const Json& input) { read_input(input, data); });
  read_layers(model.at("layers"), data.graph);
  data.calibration = model.optional("calibration", read_calibration);
  data.classifier.wishes.head = model.optional("head", to_head);
  data.classifier.wishes.class_names =
      model.optional("classes", list_of(to_text)).value_or(std::vector<std::string>());
  // Names that only count the classes say nothing.
  if (data.classifier.wishes.class_names ==
      numbered_classes(data.classifier.wishes.class_names.size()))
    data.classifier.wishes.class_names.clear();
  GraphOutput& output = data.graph.outputs.front();
  output.dims =
      model
          .optional("output_shape",
                    [&](const Json& dims) {
                      return to_output_dims(dims, data.graph.shape_of(output.value).size());
                    })
          .value_or(output.dims);
  output.type = model.optional("output_type", to_whole_type).value_or(output.type);
  choose_scores(data);
  model.refuse_others();
  return data;
}

std::string describe(const ModelData& model) {
  const Graph graph = stored_graph(model);
  if (graph.domain_of(0) == Domain::integer)
    fail("a description's input is of real numbers, and this model's is of integers");
  if (graph.outputs.front().varying_axis >= 0)
    fail("a description's output has a fixed size, and this model's depends on the data");
  Json input{{"shape", write_shape(model.image_shape())},
             {"mean", model.normalisation.mean},
             {"std", model.normalisation.deviation}};
  if (model.normalisation.assumed) {
    input["mean"] = unstated_name;
    input.erase("std");
  }
  if (const auto& range = graph.calibrated(0)) input["calibrated"] = write_range(*range);
  if (model.preparation != Preparation()) input["pictures"] = write_preparation(model.preparation);

  Json layers = Json::array();
  std::set<std::string> names{input_name};
  for (const Layer& layer : graph.layers) {
    if (!names.insert(layer.name).second) fail("the name {} is taken", excerpt(layer.name));
    layers.push_back(write_layer(graph, layer));
  }
  Json root{{"version", format_version},
            {"input", input},
            {"classes", model.classifier.class_names},
            {"layers", layers}};
  const GraphOutput& output = graph.outputs.front();
  if (output.batch_axis == 0 && !output.dims.empty() && output.dims.front() == 1 &&
      output.dims != graph.as_output(output.value, "").dims)
    root["output_shape"] = output.dims;
  if (!is_real(output.type)) root["output_type"] = to_string(output.type);
  if (model.classifier.head == Head::sigmoid || model.classifier.wishes.head)
    root["head"] = model.classifier.head == Head::sigmoid ? "sigmoid" : "softmax";
  if (model.calibration) root["calibration"] = write_calibration(*model.calibration);
  return dump_json(root);
}

}  // namespace cnn
