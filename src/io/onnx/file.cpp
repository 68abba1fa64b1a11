#include "io/onnx/file.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <unordered_set>
#include <utility>

#include "core/file_error.hpp"
#include "core/narrow_float.hpp"
#include "io/file/input_file.hpp"
#include "io/file/text.hpp"
#include "system/files.hpp"

namespace cnn::importer {
namespace {

using ::onnx::AttributeProto;
using ::onnx::TensorProto;

template <class Integers>
std::vector<int> to_ints(const Integers& integers) {
  std::vector<int> values;
  values.reserve(integers.size());
  for (const auto integer : integers) values.push_back(as_held(static_cast<double>(integer)));
  return values;
}

template <class Stored, class Convert>
std::vector<float> to_reals(const std::vector<Stored>& stored, Convert convert) {
  std::vector<float> values(stored.size());
  std::ranges::transform(stored, values.begin(), convert);
  return values;
}

std::filesystem::path real_folder_of(const std::filesystem::path& file) {
  std::error_code error;
  auto folder = system::real_path(file.has_parent_path() ? file.parent_path() : ".", error);
  if (error) fail("cannot find its folder: {}", error.message());
  return folder;
}

class TensorReader {
 public:
  TensorReader(const std::filesystem::path& model, Budget& budget)
      : folder_(model.empty() ? model : real_folder_of(model)), store_(folder_), budget_(&budget) {
    std::error_code leads_to_no_file;  // As a link to a pipe does.
    const std::filesystem::path target = system::real_path(model, leads_to_no_file);
    if (!leads_to_no_file) store_ = target.parent_path();
  }

  Value read(const TensorProto& tensor) {
    return within("tensor " + excerpt(tensor.name()), [&] {
      const Dims dims = to_ints(tensor.dims());
      Value value = Value::of(dims, numbers_of(tensor, count_of(dims)));
      value.onnx_type = tensor.data_type();
      return value;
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
      case TensorProto::UINT64:
        return to_ints(stored<std::uint64_t>(tensor, count, tensor.uint64_data()));
      case TensorProto::UINT32:
        return to_ints(stored<std::uint32_t>(tensor, count, tensor.uint64_data()));
      case TensorProto::INT16:
        return to_ints(stored<std::int16_t>(tensor, count, narrow));
      case TensorProto::UINT16:
        return to_ints(stored<std::uint16_t>(tensor, count, narrow));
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
    if (folder_.empty()) fail("a model in memory cannot have the side file {}", excerpt(location));
    if (!side_files_.contains(location)) {
      std::error_code error;
      const auto resolved = system::real_path(folder_ / location, error);
      const auto is_inside = [&](const std::filesystem::path& path) {
        return std::ranges::mismatch(folder_, path).in1 == folder_.end();
      };
      if (error || !is_inside((folder_ / location).lexically_normal()) ||
          !(is_inside(resolved) || resolved.parent_path() == store_)) {
        fail("its side file {} is not inside the model's folder", excerpt(location));
      }
      side_files_.emplace(location, resolved);
    }
    return side_files_.at(location);
  }

  std::filesystem::path folder_;
  /// Where the model really lies. In Hugging Face's cache, both files are links into one folder.
  std::filesystem::path store_;
  Budget* budget_;
  std::map<std::string, InputFile> side_files_;
};

bool is_own_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

class NodeReader {
 public:
  NodeReader(const ::onnx::GraphProto& graph, TensorReader& tensors) : tensors_(&tensors) {
    note_reads(graph);
    read_names_.erase("");
  }

  NodeRecord read(const ::onnx::NodeProto& proto) {
    NodeRecord node{
        .name = proto.name(),
        .type = (is_own_domain(proto.domain()) ? "" : proto.domain() + ".") + proto.op_type(),
        .inputs = {proto.input().begin(), proto.input().end()},
        .outputs = {proto.output().begin(), proto.output().end()},
        .number = ++nodes_};
    if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs.front();
    for (const std::string& output : node.outputs)
      node.unread.push_back(!read_names_.contains(output));
    for (const AttributeProto& attribute : proto.attribute())
      node.attributes[attribute.name()] = read(attribute);
    return node;
  }

 private:
  void note_reads(const ::onnx::GraphProto& graph) {
    for (const auto& output : graph.output()) read_names_.insert(output.name());
    for (const auto& node : graph.node()) {
      read_names_.insert(node.input().begin(), node.input().end());
      for (const AttributeProto& attribute : node.attribute()) {
        if (attribute.has_g()) note_reads(attribute.g());
      }
    }
  }

  Attribute read(const AttributeProto& attribute) {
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
      case AttributeProto::STRINGS:
        return std::vector(attribute.strings().begin(), attribute.strings().end());
      case AttributeProto::TENSOR:
        return tensors_->read(attribute.t());
      case AttributeProto::GRAPH:
        return std::make_shared<const Body>(read(attribute.g()));
      default:
        return {};
    }
  }

  Body read(const ::onnx::GraphProto& graph) {
    Body body;
    for (const TensorProto& tensor : graph.initializer()) {
      body.nodes.push_back({.name = tensor.name(),
                            .type = "Constant",
                            .outputs = {tensor.name()},
                            .attributes = {{"value", tensors_->read(tensor)}}});
    }
    for (const auto& input : graph.input()) body.inputs.push_back(input.name());
    for (const auto& node : graph.node()) body.nodes.push_back(read(node));
    for (const auto& output : graph.output()) body.outputs.push_back(output.name());
    return body;
  }

  TensorReader* tensors_;
  std::unordered_set<std::string_view> read_names_;
  int nodes_ = 0;
};

std::optional<ValueType> value_type_of(int onnx_type) {
  const std::map<int, ValueType> types{
      {TensorProto::UNDEFINED, ValueType::float32}, {TensorProto::FLOAT, ValueType::float32},
      {TensorProto::BFLOAT16, ValueType::float32},  {TensorProto::FLOAT16, ValueType::float16},
      {TensorProto::DOUBLE, ValueType::float64},    {TensorProto::INT8, ValueType::int8},
      {TensorProto::UINT8, ValueType::uint8},       {TensorProto::INT32, ValueType::int32},
      {TensorProto::INT64, ValueType::int64},       {TensorProto::BOOL, ValueType::boolean}};
  return types.contains(onnx_type) ? std::optional(types.at(onnx_type)) : std::nullopt;
}

PortRecord read_port(const ::onnx::ValueInfoProto& proto) {
  const auto& tensor = proto.type().tensor_type();
  const std::optional<ValueType> type = value_type_of(tensor.elem_type());
  if (!type) {
    fail("{} has the ONNX data type number {}, which is not supported", excerpt(proto.name()),
         tensor.elem_type());
  }
  PortRecord port{.name = proto.name(), .type = *type, .onnx_type = tensor.elem_type()};
  for (const auto& size : tensor.shape().dim()) {
    port.dims.push_back(std::max(saturated(static_cast<double>(size.dim_value())), 0));
  }
  return port;
}

PortRecord read_input(const ::onnx::ValueInfoProto& proto) {
  PortRecord input = read_port(proto);
  // One that says nothing of its shape is taken for a batch of images.
  if (!proto.type().tensor_type().has_shape()) input.dims = Dims(4);
  return input;
}

}  // namespace

OnnxFile parse_file(std::string bytes, const std::filesystem::path& path, Budget& budget) {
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
  TensorReader tensors(path, budget);
  for (TensorProto& initialiser : *graph.mutable_initializer()) {
    const TensorProto tensor = std::move(initialiser);  // So that each is freed once it is read.
    file.initialisers[tensor.name()] = tensors.read(tensor);
  }
  for (const auto& input : graph.input()) {
    if (!file.initialisers.contains(input.name())) file.inputs.push_back(read_input(input));
  }
  for (const auto& output : graph.output()) file.outputs.push_back(read_port(output));
  for (const auto& entry : model.metadata_props()) file.metadata[entry.key()] = entry.value();
  NodeReader nodes(graph, tensors);
  for (const auto& node : graph.node()) file.nodes.push_back(nodes.read(node));
  file.side_files = tensors.side_files();
  return file;
}

}  // namespace cnn::importer
