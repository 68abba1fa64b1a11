#include "serialise.hpp"

#include <onnx/onnx_pb.h>

#include <map>
#include <set>

#include "cnn/error.hpp"

namespace cnn::provider {
namespace {

void write_tensor(Ort::ConstValue value, onnx::TensorProto& tensor) {
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  tensor.set_data_type(info.GetElementType());
  for (const std::int64_t size : info.GetShape()) tensor.add_dims(size);
  tensor.set_raw_data(value.GetTensorRawData(), value.GetTensorSizeInBytes());
}

void write_port(Ort::ConstValueInfo value, onnx::ValueInfoProto& port) {
  port.set_name(value.GetName());
  port.mutable_type()->mutable_tensor_type()->set_elem_type(element_of(value));
}

void write_sizes(const Sizes& sizes, onnx::ValueInfoProto& port) {
  onnx::TensorShapeProto& shape = *port.mutable_type()->mutable_tensor_type()->mutable_shape();
  shape.clear_dim();
  for (const std::int64_t size : sizes) {
    auto& axis = *shape.add_dim();
    if (size >= 0) axis.set_dim_value(size);
  }
}

template <class Value>
Value one_of(Ort::ConstOpAttr attribute) {
  Value value{};
  Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

template <class Value>
std::vector<Value> list_of(Ort::ConstOpAttr attribute) {
  std::vector<Value> values;
  Ort::ThrowOnError(attribute.GetValueArray(values));
  return values;
}

void write_attribute(Ort::ConstOpAttr attribute, onnx::AttributeProto& proto) {
  using onnx::AttributeProto;
  proto.set_name(attribute.GetName());
  switch (attribute.GetType()) {
    case ORT_OP_ATTR_INT:
      proto.set_i(one_of<std::int64_t>(attribute));
      return proto.set_type(AttributeProto::INT);
    case ORT_OP_ATTR_INTS:
      for (const std::int64_t value : list_of<std::int64_t>(attribute)) proto.add_ints(value);
      return proto.set_type(AttributeProto::INTS);
    case ORT_OP_ATTR_FLOAT:
      proto.set_f(one_of<float>(attribute));
      return proto.set_type(AttributeProto::FLOAT);
    case ORT_OP_ATTR_FLOATS:
      for (const float value : list_of<float>(attribute)) proto.add_floats(value);
      return proto.set_type(AttributeProto::FLOATS);
    case ORT_OP_ATTR_STRING:
      proto.set_s(one_of<std::string>(attribute));
      return proto.set_type(AttributeProto::STRING);
    case ORT_OP_ATTR_TENSOR: {
      Ort::Value tensor;
      Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(tensor));
      write_tensor(tensor.GetConst(), *proto.mutable_t());
      return proto.set_type(AttributeProto::TENSOR);
    }
    default:
      throw InputError("the attribute " + proto.name() + " is of a kind that no operator here has");
  }
}

/// An optional tensor that is left out has no name.
std::string name_of(Ort::ConstValueInfo value) { return value != nullptr ? value.GetName() : ""; }

void write_node(Ort::ConstNode node, onnx::NodeProto& proto) {
  proto.set_name(label_of(node));
  proto.set_op_type(node.GetOperatorType());
  proto.set_domain(node.GetDomain());
  for (const Ort::ConstValueInfo& input : node.GetInputs()) proto.add_input(name_of(input));
  for (const Ort::ConstValueInfo& output : node.GetOutputs()) proto.add_output(name_of(output));
  for (const Ort::ConstOpAttr& attribute : node.GetAttributes())
    write_attribute(attribute, *proto.add_attribute());
}

}  // namespace

ONNXTensorElementDataType element_of(Ort::ConstValueInfo value) {
  const OrtTypeInfo* handle = nullptr;
  const Ort::Status status(Ort::GetApi().GetValueInfoTypeInfo(value, &handle));
  if (handle == nullptr || Ort::ConstTypeInfo(handle).GetONNXType() != ONNX_TYPE_TENSOR)
    return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  return value.TypeInfo().GetTensorTypeAndShapeInfo().GetElementType();
}

std::optional<ValueType> type_at_edge(ONNXTensorElementDataType element) {
  static const std::map<ONNXTensorElementDataType, ValueType> types{
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, ValueType::float32},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, ValueType::float16},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, ValueType::int8},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, ValueType::uint8},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, ValueType::int32},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, ValueType::int64},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, ValueType::boolean}};
  const auto found = types.find(element);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

std::string label_of(Ort::ConstNode node) {
  return node.GetName() + "#" + std::to_string(node.GetId());
}

std::string serialise(Ort::ConstGraph graph, const Subgraph& subgraph) {
  onnx::ModelProto model;
  constexpr std::int64_t constants_need_no_input = 4;
  model.set_ir_version(std::max(graph.GetOnnxIRVersion(), constants_need_no_input));
  for (const auto& [domain, version] : graph.GetOperatorSets()) {
    onnx::OperatorSetIdProto& set = *model.add_opset_import();
    set.set_domain(domain);
    set.set_version(version);
  }
  onnx::GraphProto& proto = *model.mutable_graph();
  proto.set_name("subgraph");
  for (const Ort::ConstValueInfo& input : subgraph.inputs) {
    onnx::ValueInfoProto& port = *proto.add_input();
    write_port(input, port);
    write_sizes(input.TypeInfo().GetTensorTypeAndShapeInfo().GetShape(), port);
  }
  // Their sizes are worked out, and not taken from what a file claims.
  for (const Ort::ConstValueInfo& output : subgraph.outputs)
    write_port(output, *proto.add_output());
  std::set<std::string> written;
  for (const Ort::ConstNode& node : subgraph.nodes) {
    write_node(node, *proto.add_node());
    for (const Ort::ConstValueInfo& input : node.GetInputs()) {
      if (input == nullptr || !input.IsConstantInitializer() ||
          !written.insert(input.GetName()).second)
        continue;
      Ort::ConstValue value;
      Ort::ThrowOnError(input.GetInitializer(value));
      onnx::TensorProto& tensor = *proto.add_initializer();
      tensor.set_name(input.GetName());
      write_tensor(value, tensor);
    }
  }
  return model.SerializeAsString();
}

std::string with_input_sizes(const std::string& file, const std::vector<Sizes>& sizes) {
  onnx::ModelProto model;
  if (!model.ParseFromString(file)) throw InputError("a subgraph cannot be read back");
  for (int input = 0; input < std::ssize(sizes); ++input)
    write_sizes(sizes[input], *model.mutable_graph()->mutable_input(input));
  return model.SerializeAsString();
}

}  // namespace cnn::provider
