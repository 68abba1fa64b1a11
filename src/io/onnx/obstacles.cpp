#include "io/onnx/obstacles.hpp"

#include <cctype>

#include "core/fail.hpp"

namespace cnn::importer {

void Obstacles::add(const NodeRecord& node, std::string_view cause) {
  nodes_.push_back(node.name);
  // Causes that differ only in the node's name or in sizes are one kind.
  std::string key(cause);
  if (const std::size_t at = key.find("layer " + node.name); at != std::string::npos)
    key.erase(at, key.find(": ", at) - at);
  std::erase_if(key, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  const auto [entry, is_new] = kind_by_key_.emplace(node.type + ' ' + key, kinds_.size());
  if (is_new)
    kinds_.push_back({fmt::format("{:.200} ({:.80})", node.name, node.type), std::string(cause)});
  ++kinds_[entry->second].count;
}

void Obstacles::require_none() const {
  std::size_t total = 0;
  std::string lines;
  for (const auto& [first_node, cause, count] : kinds_) {
    total += count;
    lines += fmt::format("\n  {}{}: {}", first_node,
                         count > 1 ? fmt::format(" and {} more", count - 1) : "", cause);
  }
  if (total > 0) fail("{} of its nodes cannot run:{}", total, lines);
}

}  // namespace cnn::importer
