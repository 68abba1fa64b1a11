#include "io/onnx/file.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/narrow_float.hpp"
#include "io/file/file_error.hpp"
#include "io/file/input_file.hpp"
#include "io/file/text.hpp"

namespace cnn::importer {
namespace {

using ::onnx::AttributeProto;
using ::onnx::TensorProto;

template <class Integers>
std::vector<int> to_ints(const Integers& integers) {
  std::vector<int> values;
  values.reserve(integers.size());
  for (const auto integer : integers) values.push_back(saturated(static_cast<double>(integer)));
  return values;
}

template <class Stored, class Convert>
std::vector<float> to_reals(const std::vector<Stored>& stored, Convert convert) {
  std::vector<float> values(stored.size());
  std::ranges::transform(stored, values.begin(), convert);
  return values;
}

class TensorReader {
 public:
  TensorReader(std::filesystem::path folder, Budget& budget)
      : folder_(std::move(folder)), budget_(&budget) {}

  Value read(const TensorProto& tensor) {
    return within("tensor " + excerpt(tensor.name()), [&] {
      const Dims dims = to_ints(tensor.dims());
      return Value::of(dims, numbers_of(tensor, count_of(dims)));
    });
  }

  [[nodiscard]] std::vector<std::string> side_files() const {
    std::vector<std::string> paths;
    paths.reserve(side_files_.size());
    for (const auto& [location, file] : side_files_) paths.push_back(file.name());
    return paths;
  }

 private:
  Value::Numbers numbers_of(const TensorProto& tensor, std::size_t count) {
    const auto& narrow = tensor.int32_data();
    switch (tensor.data_type()) {
      case TensorProto::FLOAT:
        return stored<float>(tensor, count, tensor.float_data());
      case TensorProto::DOUBLE:
        return to_reals(stored<double>(tensor, count, tensor.double_data()),
                        [](double value) { return static_cast<float>(value); });
      case TensorProto::FLOAT16:
        return to_reals(stored<std::uint16_t>(tensor, count, narrow), from_fp16);
      case TensorProto::BFLOAT16:
        return to_reals(stored<std::uint16_t>(tensor, count, narrow), from_bf16);
      case TensorProto::INT64:
        return to_ints(stored<std::int64_t>(tensor, count, tensor.int64_data()));
      case TensorProto::INT32:
        return to_ints(stored<std::int32_t>(tensor, count, narrow));
      case TensorProto::INT8:
        return to_ints(stored<std::int8_t>(tensor, count, narrow));
      case TensorProto::UINT8:
      case TensorProto::BOOL:
        return to_ints(stored<std::uint8_t>(tensor, count, narrow));
      default:
        fail("its ONNX data type, number {}, is not supported", tensor.data_type());
    }
  }

  /// The values lie in a side file, in the tensor's raw bytes, or in `field`.
  template <class Stored>
  std::vector<Stored> stored(const TensorProto& tensor, std::size_t count, const auto& field) {
    budget_->spend(count);
    if (tensor.data_location() == TensorProto::EXTERNAL) return external<Stored>(tensor, count);
    if (!tensor.has_raw_data()) {
      if (std::cmp_not_equal(field.size(), count)) {
        fail("expected {} values, found {}", count, field.size());
      }
      return {field.begin(), field.end()};
    }
    const std::string& raw = tensor.raw_data();
    require_length(count * sizeof(Stored), raw.size());
    std::vector<Stored> values(count);
    std::ranges::copy(raw, reinterpret_cast<char*>(values.data()));
    return values;
  }

  template <class Stored>
  std::vector<Stored> external(const TensorProto& tensor, std::size_t count) {
    std::map<std::string, std::string> keys;
    for (const auto& entry : tensor.external_data()) keys[entry.key()] = entry.value();
    const auto number = [&](const std::string& key, std::size_t usual) {
      const auto value = keys.contains(key) ? parse_number<std::size_t>(keys.at(key)) : usual;
      if (!value) fail("its {} in the side file is {}", key, excerpt(keys.at(key)));
      return *value;
    };
    require_length(count * sizeof(Stored), number("length", count * sizeof(Stored)));
    return side_file(keys["location"]).template values<Stored>(number("offset", 0), count);
  }

  static void require_length(std::size_t expected, std::size_t found) {
    if (found != expected) fail("expected {} bytes of values, found {}", expected, found);
  }

  const InputFile& side_file(const std::string& location) {
    if (!side_files_.contains(location)) {
      std::error_code error;
      const auto resolved = std::filesystem::weakly_canonical(folder_ / location, error);
      if (error || std::ranges::mismatch(folder_, resolved).in1 != folder_.end()) {
        fail("its side file {} is not inside the model's folder", excerpt(location));
      }
      side_files_.emplace(location, resolved);
    }
    return side_files_.at(location);
  }

  std::filesystem::path folder_;
  Budget* budget_;
  std::map<std::string, InputFile> side_files_;
};

Attribute read_attribute(const AttributeProto& attribute, TensorReader& tensors) {
  const auto& reals = attribute.floats();
  switch (attribute.type()) {
    case AttributeProto::INT:
      return Value::of({}, to_ints(std::array{attribute.i()}));
    case AttributeProto::INTS:
      return Value::of({attribute.ints_size()}, to_ints(attribute.ints()));
    case AttributeProto::FLOAT:
      return Value::of({}, std::vector{attribute.f()});
    case AttributeProto::FLOATS:
      return Value::of({reals.size()}, std::vector(reals.begin(), reals.end()));
    case AttributeProto::STRING:
      return attribute.s();
    case AttributeProto::TENSOR:
      return tensors.read(attribute.t());
    default:
      return {};
  }
}

bool is_own_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

NodeRecord read_node(const ::onnx::NodeProto& proto, TensorReader& tensors) {
  NodeRecord node{proto.name(),
                  (is_own_domain(proto.domain()) ? "" : proto.domain() + ".") + proto.op_type(),
                  {proto.input().begin(), proto.input().end()},
                  {proto.output().begin(), proto.output().end()}};
  if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs.front();
  for (const AttributeProto& attribute : proto.attribute()) {
    node.attributes[attribute.name()] = read_attribute(attribute, tensors);
  }
  return node;
}

InputRecord read_input(const ::onnx::ValueInfoProto& proto) {
  const auto& type = proto.type().tensor_type();
  InputRecord input{.name = proto.name(), .bytes = type.elem_type() == TensorProto::UINT8};
  if (!input.bytes && !is_real_type(type.elem_type())) {
    fail("its input {} is a tensor of neither floats nor bytes", excerpt(input.name));
  }
  for (const auto& size : type.shape().dim()) {
    input.dims.push_back(std::max(saturated(static_cast<double>(size.dim_value())), 0));
  }
  return input;
}

}  // namespace

bool is_real_type(int onnx_type) {
  return onnx_type == TensorProto::FLOAT || onnx_type == TensorProto::DOUBLE ||
         onnx_type == TensorProto::FLOAT16 || onnx_type == TensorProto::BFLOAT16;
}

bool is_bool_type(int onnx_type) { return onnx_type == TensorProto::BOOL; }

OnnxFile parse_file(std::string bytes, const std::filesystem::path& folder, Budget& budget) {
  ::onnx::ModelProto model;
  if (!model.ParseFromString(bytes) || !model.has_graph()) {
    fail("its {} bytes are not a whole ONNX model", bytes.size());
  }
  std::string().swap(bytes);

  OnnxFile file;
  for (const auto& set : model.opset_import()) {
    if (is_own_domain(set.domain())) file.opset = saturated(static_cast<double>(set.version()));
  }
  ::onnx::GraphProto& graph = *model.mutable_graph();
  TensorReader tensors(std::filesystem::canonical(folder), budget);
  for (TensorProto& initialiser : *graph.mutable_initializer()) {
    const TensorProto tensor = std::move(initialiser);  // So that each is freed once it is read.
    file.initialisers[tensor.name()] = tensors.read(tensor);
  }
  for (const auto& input : graph.input()) {
    if (!file.initialisers.contains(input.name())) file.inputs.push_back(read_input(input));
  }
  for (const auto& output : graph.output()) file.outputs.push_back(output.name());
  for (const auto& node : graph.node()) file.nodes.push_back(read_node(node, tensors));
  file.side_files = tensors.side_files();
  return file;
}

}  // namespace cnn::importer
