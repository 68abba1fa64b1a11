#include <cmath>
#include <iterator>
#include <sstream>

#include "cnn/picture.hpp"
#include "core/file_error.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"

namespace cnn {
namespace {

/// Where a tab or a semicolon parts the cells, a comma can only be a decimal one.
std::vector<std::string> weight_cells(const std::string& row) {
  for (const char separator : {';', '\t', ','}) {
    if (row.find(separator) != std::string::npos) return split_cells(row, separator);
  }
  std::istringstream words(row);
  return {std::istream_iterator<std::string>(words), {}};
}

float to_weight(std::string_view cell) {
  const auto part = [&](std::string_view text) {
    const auto number = parse_number<float>(text.starts_with('+') ? text.substr(1) : text);
    if (!number) fail("expected a number such as -0.5 or 1/9, found {}", excerpt(cell));
    return *number;
  };
  const std::size_t slash = cell.find('/');
  const float weight = slash == std::string::npos
                           ? part(cell)
                           : part(cell.substr(0, slash)) / part(cell.substr(slash + 1));
  if (!std::isfinite(weight)) fail("{} is not finite", excerpt(cell));
  return weight;
}

void add_kernel_row(PictureKernel& kernel, const std::string& row) {
  const std::vector<std::string> cells = weight_cells(row);
  if (cells.size() > limits::picture_kernel_side ||
      kernel.size.height == limits::picture_kernel_side) {
    fail("a kernel may have {} rows and columns", limits::picture_kernel_side);
  }
  for (const std::string& cell : cells) kernel.weights.push_back(to_weight(cell));
  if (kernel.size.height++ == 0) kernel.size.width = static_cast<int>(cells.size());
  if (std::ssize(cells) != kernel.size.width) {
    fail("expected {} numbers, found {}", kernel.size.width, cells.size());
  }
}

}  // namespace

PictureKernel load_picture_kernel(const std::filesystem::path& path) {
  PictureKernel kernel{{0, 0}};
  for (const Line& line : read_lines(InputFile(path))) {
    if (line.text.starts_with('#')) continue;
    within(path.string() + ": " + line.place(), [&] { add_kernel_row(kernel, line.text); });
  }
  if (kernel.size.area() % 2 == 0) {
    fail("{}: a kernel needs a centre, and so odd sides; found {} rows of {}", path.string(),
         kernel.size.height, kernel.size.width);
  }
  return kernel;
}

}  // namespace cnn
