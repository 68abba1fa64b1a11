#include "io/file/text.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <locale>
#include <memory>

#include "core/file_error.hpp"
#include "io/file/limits.hpp"

namespace cnn {
namespace {

/// Moves cells from `text` to `cells`, until `end` outside quotes. False if a quote stays open.
bool take_cells(std::string_view& text, char separator, std::optional<char> end,
                std::vector<std::string>& cells) {
  cells.emplace_back();
  bool quoted = false;
  for (; !text.empty() && (quoted || text.front() != end); text.remove_prefix(1)) {
    const char letter = text.front();
    if (quoted && text.starts_with(R"("")")) {
      cells.back() += letter;
      text.remove_prefix(1);
    } else if (letter == '"' && (quoted || cells.back().empty())) {
      quoted = !quoted;
    } else if (letter == separator && !quoted) {
      cells.emplace_back();
    } else if (!cells.back().empty() || (letter != ' ' && letter != '\t')) {
      cells.back() += letter;
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return !quoted;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// It starts with a byte order mark, which is kept.
std::string from_utf16(std::string_view text) {
  const std::size_t low = text.starts_with("\xFF") ? 0 : 1;
  std::u16string units(text.size() / 2, 0);
  for (std::size_t at = 0; at < units.size(); ++at)
    units[at] = (text[2 * at + low] & 0xFF) | (text[2 * at + 1 - low] & 0xFF) << 8;
  std::u8string decoded(3 * units.size(), 0);  // Two bytes become three at most.
  std::mbstate_t state{};
  const char16_t* read = nullptr;
  char8_t* written = nullptr;
  std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic())
      .out(state, units.data(), units.data() + units.size(), read, decoded.data(),
           decoded.data() + decoded.size(), written);
  const std::size_t understood = 2 * (read - units.data());
  if (understood != text.size()) fail("its UTF-16 is damaged at byte {}", understood);
  return {decoded.data(), written};
}

}  // namespace

std::string Line::place() const { return fmt::format("line {}", number); }

std::string read_unicode(const InputFile& file, std::size_t limit) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text = file.contents(limit);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    text = within(file.name(), [&] { return from_utf16(text); });
  if (text.find('\0') != std::string::npos) {
    fail("{}: it is not text in UTF-8, or in UTF-16 with a byte order mark; save it as UTF-8",
         file.name());
  }
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  return text;
}

void require_utf8(std::string_view text) {
  for (std::string_view rest = text; !rest.empty();) {
    utf8proc_int32_t letter = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(rest.data()),
                                         std::ssize(rest), &letter);
    if (length < 0) {
      fail("line {} is in another encoding than UTF-8; save the file as UTF-8",
           1 + std::ranges::count(text.substr(0, text.size() - rest.size()), '\n'));
    }
    rest.remove_prefix(length);
  }
}

std::string read_text(const InputFile& file) {
  std::string text = read_unicode(file, limits::text_bytes);
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] == '\n') continue;
    text[kept++] = text[at] == '\r' ? '\n' : text[at];
  }
  text.resize(kept);

  std::string_view rest = text;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    if (number > limits::text_lines)
      fail("{}: it has more lines than the limit of {}", file.name(), limits::text_lines);
    if (take_line(rest).size() > limits::line_bytes) {
      fail("{}: line {} is longer than the limit of {} bytes", file.name(), number,
           limits::line_bytes);
    }
  }
  return text;
}

std::vector<Line> read_lines(const InputFile& file) {
  const std::string text = read_text(file);
  within(file.name(), [&] { require_utf8(text); });
  return split_lines(text);
}

std::vector<Line> split_lines(std::string_view text) {
  std::vector<Line> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = trim(take_line(text));
    if (!line.empty()) lines.push_back({number, std::string(line)});
  }
  return lines;
}

std::vector<std::string> split_cells(std::string_view row, char separator) {
  std::vector<std::string> cells;
  take_cells(row, separator, std::nullopt, cells);
  return cells;
}

std::vector<std::string> take_row(std::string_view& text, char separator) {
  std::vector<std::string> cells;
  if (!take_cells(text, separator, '\n', cells)) return {};
  take_line(text);
  return cells;
}

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size()))) {
    words.emplace_back(text.substr(0, text.find_first_of(" \t")));
  }
  return words;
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

std::string folded(std::string_view name) {
  name = trim(name);
  utf8proc_uint8_t* letters = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name),
                   &letters, static_cast<utf8proc_option_t>(UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(letters, std::free);
  // A file's name may be any bytes.
  return size < 0 ? lower_case(name) : std::string(letters, letters + size);
}

std::string natural_key(std::string_view name) {
  std::string key;
  while (!name.empty()) {
    const std::string_view number = name.substr(0, name.find_first_not_of(decimal_digits));
    key += number.empty() ? lower_case(name.substr(0, 1)) : fmt::format("{:0>24}", number);
    name.remove_prefix(std::max<std::size_t>(number.size(), 1));
  }
  return key;
}

std::size_t shared_folders(const std::vector<std::string>& paths) {
  std::string_view shared = paths.front();
  for (const std::string& path : paths)
    shared = shared.substr(0, std::ranges::mismatch(shared, path).in1 - shared.begin());
  return shared.rfind('/') + 1;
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
