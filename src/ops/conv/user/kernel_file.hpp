#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/base/recipe.hpp"
#include "ops/conv/user/formula.hpp"

namespace cnn {

/// A user's OpenCL C, with the `//!` lines that say how to launch it, as docs/workbench.md
/// describes. Its errors name the file and the line.
class KernelFile {
 public:
  /// Formulas, and where they stand.
  struct Directive {
    std::size_t line = 0;
    std::string formulas;
  };
  struct Call {
    std::string kernel;
    Directive global;
    std::optional<Directive> local;
  };

  KernelFile(std::string name, std::string text);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Call>& calls() const { return calls_; }
  /// For the compiler, which then counts its lines as an editor does.
  [[nodiscard]] std::string source(const Variables& macros) const;

  /// In floats. Nothing if the file asks for none.
  [[nodiscard]] std::optional<std::size_t> scratch(const Variables& layer) const;
  [[nodiscard]] WorkSizes sizes(const Call& call, const Variables& layer, int largest_group) const;

 private:
  void read_directive(std::size_t line, std::string_view text);
  [[nodiscard]] std::vector<std::size_t> evaluate(const Directive& directive,
                                                  const Variables& layer,
                                                  std::size_t most_values) const;

  std::string name_;
  std::string text_;
  std::vector<Call> calls_;
  std::optional<Directive> scratch_;
};

}  // namespace cnn
