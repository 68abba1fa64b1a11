#include "ops/base/source.hpp"

#include <fmt/format.h>

#include <bit>
#include <cctype>
#include <cmath>
#include <set>

#include "core/arithmetic.hpp"
#include "ops/base/sizes.hpp"

namespace cnn {
namespace {

const std::map<std::string_view, std::string_view>& kernel_files() {
  static const std::map<std::string_view, std::string_view> files{
#include "kernel_files.inc"
  };
  return files;
}

/// Drivers cannot be given headers in memory before OpenCL 1.2's linker, which few get right.
void append_once(std::string_view file, std::set<std::string_view>& included, std::string& text) {
  if (!included.insert(file).second) return;
  constexpr std::string_view directive = "#include \"";
  std::string_view rest = kernel_files().at(file);
  for (auto at = rest.find(directive); at != std::string::npos; at = rest.find(directive)) {
    text += rest.substr(0, at);
    rest.remove_prefix(at + directive.size());
    const std::string_view header = rest.substr(0, rest.find('"'));
    append_once(header, included, text);
    rest.remove_prefix(header.size() + 1);
  }
  text += rest;
}

}  // namespace

std::string literal(float value) {
  if (std::isinf(value)) return value < 0 ? "(-INFINITY)" : "INFINITY";
  return fmt::format("({:a}f)", value);
}

std::string literal(const Tensor& tensor) { return Sizes().of(tensor); }

std::string literal(const Window& window) { return Sizes().of(window); }

Source::Source(const Capabilities& device) {
  define("VECTOR_WIDTH", vector_width(device));
  define("GROUP_SIZE", usual_group_size(device));
  define("RUN_LENGTH", run_length(device));
  define("ON_CPU", device.is_cpu());
  define("HAS_FMA", device.has_fma);
  define("BUILTIN_PREFETCH", device.builtin_prefetch);
}

Source& Source::define(const Settings& settings) {
  for (const auto& [name, value] : settings) {
    std::string capitals = name;
    for (char& letter : capitals) letter = static_cast<char>(std::toupper(letter));
    define(capitals, value);
  }
  return *this;
}

Source& Source::define_code(const std::string& name, std::string code) {
  macros_[name] = std::move(code);
  return *this;
}

std::string Source::text_of(std::string_view file) const {
  return joined(std::vector<Part>{{*this, file}});
}

std::string Source::text_after(const Part& common, std::string_view file) const {
  std::set<std::string_view> included;
  std::string text;
  append_once(common.second, included, text);
  text.clear();
  for (const auto& [name, code] : macros_) {
    if (!common.first.macros_.contains(name)) text += fmt::format("#define {} {}\n", name, code);
  }
  append_once(file, included, text);
  return text;
}

std::string Source::joined(std::span<const Part> parts) {
  std::string text;
  std::set<std::string_view> included;
  for (const auto& [source, file] : parts) {
    for (const auto& [name, code] : source.macros_) {
      if (!included.empty()) text += fmt::format("#undef {}\n", name.substr(0, name.find('(')));
      text += fmt::format("#define {} {}\n", name, code);
    }
    included.erase(file);
    append_once(file, included, text);
  }
  return text;
}

std::string_view kernel_file(std::string_view name) { return kernel_files().at(name); }

int vector_width(const Capabilities& device) { return device.is_cpu() ? device.vector_width : 4; }

int run_length(const Capabilities& device) { return device.is_cpu() ? 256 : 1; }

int usual_group_size(const Capabilities& device) {
  const auto largest = static_cast<unsigned>(std::min(device.largest_work_group, 128));
  return device.is_cpu() ? 1 : static_cast<int>(std::bit_floor(largest));
}

Launch launch_over(const Capabilities& device, std::string kernel, PerBatch indices,
                   std::vector<Argument> arguments) {
  const int group_size = usual_group_size(device);
  const std::size_t per_group = group_size * run_length(device);
  return {std::move(kernel), group_size,
          [indices = std::move(indices), per_group](std::size_t images) {
            return divide_up(indices(images), per_group);
          },
          std::move(arguments)};
}

PerBatch vectors_of(const Capabilities& device, const Tensor& tensor) {
  const std::size_t each = tensor.shape.pixels() * tensor.stored_channels() / vector_width(device);
  return [each](std::size_t images) { return images * each; };
}

}  // namespace cnn
