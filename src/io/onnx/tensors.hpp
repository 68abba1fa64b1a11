#pragma once

#include <string>
#include <unordered_map>

#include "io/onnx/file.hpp"

namespace cnn::importer {

/// A file's tensors by their names: its initialisers, and what has been translated so far.
class Tensors {
 public:
  explicit Tensors(const OnnxFile& file) : initialisers_(&file.initialisers) {
    made_.reserve(file.nodes.size());
  }

  /// Null if there is none.
  [[nodiscard]] const Value* find(const std::string& name) const {
    for (const auto* values : {&made_, initialisers_}) {
      if (const auto found = values->find(name); found != values->end()) return &found->second;
    }
    return nullptr;
  }
  void set(const std::string& name, Value value) { made_.insert_or_assign(name, std::move(value)); }

 private:
  const std::unordered_map<std::string, Value>* initialisers_;
  std::unordered_map<std::string, Value> made_;
};

}  // namespace cnn::importer
