#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "cnn/workbench.hpp"
#include "output/json.hpp"

namespace cnn::cli {

/// For each of the model's outputs, the name of its files without their extension. No two are
/// alike.
std::map<std::string, std::string> file_stems(const Model& model);

/// A user's folder of layer outputs, for `run --expect`.
class Dumps {
 public:
  /// A file belongs to the layer for which `run --layer all` would write one of that name.
  Dumps(const std::filesystem::path& folder, const Model& model);

  [[nodiscard]] std::vector<std::string> layers() const;
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  /// No dump holds more images than this.
  [[nodiscard]] std::size_t most_images(const Model& model) const;

  [[nodiscard]] Json compare(const Model& model, const NamedTensors& inputs,
                             const NamedTensors& outputs, Precision precision) const;
  static void print(const Json& comparison);

 private:
  std::vector<std::pair<std::string, std::filesystem::path>> files_;  ///< In the layers' order.
  std::vector<std::string> warnings_;
};

}  // namespace cnn::cli
