#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/onnx/file.hpp"

namespace cnn::importer {

/// Gathers the nodes that cannot run, so that one message has a line for each kind of obstacle.
class Obstacles {
 public:
  void add(const NodeRecord& node, std::string_view cause);
  /// Throws an InputError if there are any.
  void require_none() const;
  [[nodiscard]] const std::vector<std::string>& nodes() const { return nodes_; }

 private:
  struct Kind {
    std::string first_node;
    std::string cause;
    std::size_t count = 0;
  };

  std::vector<std::string> nodes_;
  std::vector<Kind> kinds_;
  std::map<std::string, std::size_t> kind_by_key_;
};

}  // namespace cnn::importer
