#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/fail.hpp"
#include "io/file/input_file.hpp"

namespace cnn {

inline constexpr std::string_view decimal_digits = "0123456789";

struct Line {
  std::size_t number = 0;  ///< From 1, as an editor shows it.
  std::string text;

  /// Such as "line 12".
  [[nodiscard]] std::string place() const;
};

/// All of a text file of at most `limit` bytes, without its byte order mark. UTF-16 becomes UTF-8,
/// and other bytes stay as they are.
std::string read_unicode(const InputFile& file, std::size_t limit);

/// Throws an InputError that names the first line that is not UTF-8.
void require_utf8(std::string_view text);

/// As read_unicode(), within the limits for text, and with LF for each LF, CRLF and CR.
std::string read_text(const InputFile& file);

/// The lines of a file that must be Unicode, trimmed, without the blank ones.
std::vector<Line> read_lines(const InputFile& file);
std::vector<Line> split_lines(std::string_view text);

/// The trimmed cells of a CSV row. A cell in double quotes may hold the separator.
std::vector<std::string> split_cells(std::string_view row, char separator);

/// Removes a CSV row from `text`, up to a line break outside quotes, and returns its cells. Empty
/// if a quote is never closed.
std::vector<std::string> take_row(std::string_view& text, char separator);

std::vector<std::string> split_words(std::string_view text);

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// The same for names that differ only in case, or in whether accents are composed: macOS
/// decomposes those of file names.
std::string folded(std::string_view name);

/// Plain comparison of these gives natural order, in which "2.png" is before "10.png".
std::string natural_key(std::string_view name);

/// The length of the folders that all of `paths` start with, up to their last slash.
std::size_t shared_folders(const std::vector<std::string>& paths);

/// Empty unless all of `text` is a number.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Also takes "3.0" and "3.000e+00", as spreadsheets and numpy.savetxt write a 3.
std::optional<int> parse_whole_number(std::string_view text);

}  // namespace cnn
