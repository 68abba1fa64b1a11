#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cnn/progress.hpp"

namespace cnn::cli {

using Row = std::vector<std::string>;

/// Prints rows in columns. `alignments` has '<' (left) or '>' (right) for each column.
void print_table(std::span<const Row> rows, std::string_view alignments);

void print_warnings(std::span<const std::string> warnings);

/// Draws a bar on standard error if that is a terminal, and is otherwise empty. The bar is wiped
/// when a stage is complete, and when the last copy of the function goes.
Progress progress_bar();

}  // namespace cnn::cli
