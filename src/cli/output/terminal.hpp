#pragma once

#include <span>
#include <string>

#include "cnn/progress.hpp"
#include "output/table.hpp"

namespace cnn::cli {

void print_table(const Table& table);
/// With a blank line after it.
void print_paragraph(const Table& table);

void print_warnings(std::span<const std::string> warnings);

/// Draws a bar on standard error if that is a terminal, and is otherwise empty. The bar is wiped
/// when a stage is complete, and when the last copy of the function goes.
Progress progress_bar();

}  // namespace cnn::cli
