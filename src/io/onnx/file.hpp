#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "io/onnx/value.hpp"

// An ONNX file as plain data, so that one source file alone needs protobuf.
namespace cnn::importer {

struct Body;

/// Numbers, lists of them and tensors are all constants. Kinds that no operator uses are empty.
using Attribute = std::variant<std::monostate, std::string, Value, std::vector<std::string>,
                               std::shared_ptr<const Body>>;

struct NodeRecord {
  std::string name;
  std::string type;  ///< After its domain and a dot, unless that is ONNX's own.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute> attributes;
  int number = 0;            ///< Tells it from all others of its file.
  std::vector<bool> unread;  ///< For each output, whether nothing reads it. Empty if all are read.

  [[nodiscard]] bool is_read(std::size_t output) const {
    return output < outputs.size() && (unread.empty() || !unread[output]);
  }
};

/// A branch of an If, or the body of a Loop. Its initialisers have become Constant nodes.
struct Body {
  std::vector<std::string> inputs;
  std::vector<NodeRecord> nodes;
  std::vector<std::string> outputs;
};

/// An input or an output, as the file declares it.
struct PortRecord {
  std::string name;
  Dims dims;  ///< 0 where a size is left open.
  ValueType type = ValueType::float32;
  int onnx_type = 0;
};

struct OnnxFile {
  int opset = 0;
  std::unordered_map<std::string, Value> initialisers;
  std::vector<PortRecord> inputs;  ///< Those without an initialiser.
  std::vector<PortRecord> outputs;
  std::vector<NodeRecord> nodes;
  std::vector<std::string> side_files;
  std::map<std::string, std::string> metadata;
};

/// Parses `bytes`, the contents of the file at `path`, or of none if that is empty.
OnnxFile parse_file(std::string bytes, const std::filesystem::path& path, Budget& budget);

}  // namespace cnn::importer
