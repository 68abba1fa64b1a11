#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "ops/base/algorithm.hpp"

namespace cnn {

// Values as OpenCL C.
std::string literal(std::integral auto value) { return std::to_string(+value); }
std::string literal(float value);
std::string literal(const Tensor& tensor);
std::string literal(const Window& window);

/// Specialises a file of cl/ with macros.
class Source {
 public:
  /// Defines what cl/base/common.h needs.
  explicit Source(const Capabilities& device);

  Source& define(const std::string& name, const auto& value) {
    return define_code(name, literal(value));
  }
  Source& define(const Settings& settings);
  /// `code` must come from this program, never from a user's file.
  Source& define_code(const std::string& name, std::string code);

  /// The macros, then the file with its includes in place.
  [[nodiscard]] std::string text_of(std::string_view file) const;
  /// The kernel of a group: each part's file under its own macros, even if an earlier part had the
  /// same file. A macro holds until a later part defines it anew.
  using Part = std::pair<Source, std::string_view>;
  static std::string joined(std::span<const Part> parts);
  /// text_of(), without the macros and files of a part that goes before it.
  [[nodiscard]] std::string text_after(const Part& common, std::string_view file) const;

 private:
  std::map<std::string, std::string> macros_;
};

/// A file of cl/ as it is.
std::string_view kernel_file(std::string_view name);

/// The lanes of a kernel's `Floats`.
int vector_width(const Capabilities& device);
/// The indices that a work-item visits with FOR_OWN_INDICES.
int run_length(const Capabilities& device);
/// GROUP_SIZE, for kernels whose work-items share nothing.
int usual_group_size(const Capabilities& device);

/// A launch of a kernel that visits `indices` with FOR_OWN_INDICES.
Launch launch_over(const Capabilities& device, std::string kernel, PerBatch indices,
                   std::vector<Argument> arguments);
/// One index for each vector of `tensor`.
PerBatch vectors_of(const Capabilities& device, const Tensor& tensor);

}  // namespace cnn
