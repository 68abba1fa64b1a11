#include "output/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>

#include "system/command.hpp"

namespace cnn::cli {
namespace {

class Bar {
 public:
  ~Bar() { wipe(); }

  void update(std::string_view stage, std::size_t done, std::size_t total) {
    const auto now = std::chrono::steady_clock::now();
    if (done >= total) {
      wipe();
    } else if (!visible_ || now - drawn_ >= pause) {
      fmt::print(stderr, "{}{} [{:<{}}] {}/{}", wipe_line, stage,
                 std::string(width * done / total, '#'), width, done, total);
      visible_ = true;
      drawn_ = now;
    }
  }

 private:
  static constexpr std::size_t width = 30;
  static constexpr std::chrono::milliseconds pause{100};
  static constexpr const char* wipe_line = "\r\033[K";

  void wipe() {
    if (visible_) std::fputs(wipe_line, stderr);
    visible_ = false;
  }

  bool visible_ = false;
  std::chrono::steady_clock::time_point drawn_;
};

}  // namespace

void print_table(const Table& table) {
  const auto& [alignments, rows] = table;
  std::vector<std::size_t> widths(alignments.size());
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths.at(column) = std::max(widths.at(column), row[column].size());
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += alignments[column] == '<' ? fmt::format("{:<{}}  ", row[column], widths[column])
                                        : fmt::format("{:>{}}  ", row[column], widths[column]);
    }
    // A name from a file must not steer the terminal.
    std::ranges::replace_if(
        line, [](unsigned char letter) { return letter < ' '; }, '?');
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

void print_paragraph(const Table& table) {
  print_table(table);
  fmt::print("\n");
}

void print_warnings(std::span<const std::string> warnings) {
  for (const std::string& warning : warnings) fmt::print(stderr, "warning: {}\n", warning);
}

Progress progress_bar() {
  if (!system::is_terminal(stderr)) return {};
  return [bar = std::make_shared<Bar>()](auto... report) { bar->update(report...); };
}

}  // namespace cnn::cli
