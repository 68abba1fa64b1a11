#include "io/file/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "io/file/limits.hpp"

namespace cnn {
namespace {

std::size_t count_of(char letter, std::string_view text) {
  return std::ranges::count(text, letter);
}

}  // namespace

std::string Line::place() const { return fmt::format("line {}", number); }

std::vector<Line> read_lines(const InputFile& file) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const std::string contents = file.contents(limits::text_bytes);
  std::string_view rest = contents;
  if (rest.find('\0') != std::string_view::npos)
    fail("{}: it is not UTF-8 text; save it as that", file.name());
  if (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());

  if (std::max(count_of('\n', rest), count_of('\r', rest)) > limits::text_lines) {
    fail("{}: it has more lines than the limit of {}", file.name(), limits::text_lines);
  }

  std::vector<Line> lines;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    std::string_view line = rest.substr(0, limits::line_bytes + 1);
    line = line.substr(0, line.find_first_of("\r\n"));
    if (line.size() > limits::line_bytes) {
      fail("{}: line {} is longer than the limit of {} bytes", file.name(), number,
           limits::line_bytes);
    }
    if (!trim(line).empty()) lines.push_back({number, std::string(trim(line))});
    rest.remove_prefix(line.size());
    if (rest.starts_with('\r')) rest.remove_prefix(1);
    if (rest.starts_with('\n')) rest.remove_prefix(1);
  }
  return lines;
}

std::vector<std::string> split_cells(std::string_view row, char separator) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (std::size_t at = 0; at < row.size(); ++at) {
    if (quoted && row.substr(at).starts_with(R"("")")) {
      cells.back() += row[at++];
    } else if (row[at] == '"' && (quoted || cells.back().empty())) {
      quoted = !quoted;
    } else if (row[at] == separator && !quoted) {
      cells.emplace_back();
    } else if (!cells.back().empty() || (row[at] != ' ' && row[at] != '\t')) {
      cells.back() += row[at];
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return cells;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return result;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 60;
  return fmt::format("{:?}{}", text.substr(0, longest), text.size() > longest ? "..." : "");
}

std::optional<int> parse_whole_number(std::string_view text) {
  const auto number = parse_number<double>(text);
  if (!number || *number != std::floor(*number) ||
      std::abs(*number) > std::numeric_limits<int>::max()) {
    return std::nullopt;
  }
  return static_cast<int>(*number);
}

}  // namespace cnn
