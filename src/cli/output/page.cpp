#include "output/page.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "cnn/output_file.hpp"
#include "cnn/result_files.hpp"

namespace cnn::cli {
namespace {

const std::map<std::string_view, std::string_view> page_files{
#include "page_files.inc"
};

constexpr const char* page_start = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{0}</title>
<style>
{1}</style>
<h1>{0}</h1>
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : as_utf8(text)) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos) {
      html += letter;
    } else {
      html += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return html;
}

std::string element(std::string_view tag, std::string_view text, std::string_view attributes = "") {
  return fmt::format("<{0}{1}>{2}</{0}>", tag, attributes, escaped(text));
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    unsigned bits = 0;
    for (std::size_t byte = 0; byte < group.size(); ++byte) {
      bits |= static_cast<unsigned char>(group[byte]) << (16 - 8 * byte);
    }
    for (std::size_t digit = 0; digit < 4; ++digit) {
      text += digit <= group.size() ? digits[(bits >> (18 - 6 * digit)) % 64] : '=';
    }
  }
  return text;
}

/// `attributes_of(row, column)` gives each cell's attributes.
std::string table_html(const Table& table, std::string_view kind, const auto& attributes_of) {
  std::string html = fmt::format(R"(<div class="scroll"><table class="{}">)", kind);
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    html += "\n<tr>";
    for (std::size_t column = 0; column < table.rows[row].size(); ++column) {
      html += element(row == 0 || column == 0 ? "th" : "td", table.rows[row][column],
                      attributes_of(row, column));
    }
  }
  return html + "</table></div>\n";
}

std::string curves_svg(const CurvePlot& plot) {
  std::string svg = fmt::format(
      R"(<svg viewBox="-19 -4 125 122" role="img" aria-label="Precision against recall: {}">)"
      R"(<path class="grid" d="M0 0H100V100H0ZM0 50H100M50 0V100"/>)"
      R"(<text x="-5" y="3">1</text><text x="-5" y="108">0</text><text x="100" y="108">1</text>)"
      R"(<text x="50" y="111">Recall</text>)"
      R"svg(<text transform="translate(-7 50) rotate(-90)">Precision</text>)svg",
      escaped(plot.title));
  for (int number = 0; const auto& [name, values] : plot.curves) {
    svg += fmt::format(R"(<polyline class="line{}" points=")", number++);
    for (std::size_t step = 0; step < values.size(); ++step) {
      svg += fmt::format("{:g},{:.1f} ",
                         100.0 * static_cast<double>(step) / static_cast<double>(values.size() - 1),
                         100 * (1 - values[step]));
    }
    svg += R"("/>)";
  }
  return svg + "</svg>";
}

}  // namespace

Page::Page(std::string_view title)
    : html_(fmt::format(page_start, escaped(title), page_files.at("page.css"))) {}

void Page::heading(std::string_view text) { html_ += element("h2", text) + '\n'; }

void Page::note(std::string_view text) { html_ += element("p", text) + '\n'; }

void Page::facts(const Table& table) {
  html_ += "<dl>\n";
  for (const Row& row : table.rows) {
    const std::string_view name = row.at(0);
    html_ += fmt::format("<div>{}{}</div>\n", element("dt", name.substr(0, name.rfind(':'))),
                         element("dd", row.at(1)));
  }
  html_ += "</dl>\n";
}

void Page::table(const Table& table) {
  html_ += table_html(table, "plain", [&](std::size_t /*row*/, std::size_t column) {
    return table.alignments.at(column) == '>' ? R"( class="number")" : "";
  });
}

void Page::matrix(const Table& table) {
  html_ += table_html(table, "matrix", [&](std::size_t row, std::size_t column) {
    if (row == 0 || column == 0) return std::string();
    double total = 0;
    for (const std::string& cell : std::span(table.rows[row]).subspan(1)) total += std::stod(cell);
    // The root keeps rare mistakes visible beside the diagonal.
    const double shade = std::sqrt(std::stod(table.rows[row][column]) / std::max(total, 1.0));
    return fmt::format(R"( class="{}" style="--shade:{:.2f}")", row == column ? "right" : "wrong",
                       shade);
  });
}

void Page::chart(std::span<const ChartBar> bars) {
  double longest = 0;
  for (const ChartBar& bar : bars) longest = std::max(longest, bar.value);
  html_ += "<div class=\"chart\">\n";
  for (const ChartBar& bar : bars) {
    html_ +=
        fmt::format("{}<div><i style=\"width:{:.1f}%\"></i></div>{}\n", element("span", bar.label),
                    longest > 0 ? 100 * bar.value / longest : 0, element("b", bar.figure));
  }
  html_ += "</div>\n";
}

void Page::plot(const Roofline& roofline) {
  html_ += roofline_svg(roofline) + "<ol class=\"key\">\n";
  for (const RooflinePoint& point : roofline.points) html_ += element("li", point.name) + '\n';
  html_ += "</ol>\n";
}

void Page::plots(std::span<const CurvePlot> plots, bool large) {
  html_ += fmt::format("<div class=\"gallery plots{}\">\n", large ? " large" : "");
  for (const CurvePlot& plot : plots) {
    html_ += fmt::format("<figure>{}<figcaption>{}", curves_svg(plot), element("b", plot.title));
    for (std::size_t number = 0; number < plot.curves.size(); ++number)
      html_ += element("span", plot.curves[number].name, fmt::format(R"( class="line{}")", number));
    html_ += "</figcaption></figure>\n";
  }
  html_ += "</div>\n";
}

void Page::gallery(std::span<const Card> cards, bool large) {
  html_ += fmt::format("<div class=\"gallery{}\">\n", large ? " large" : "");
  for (const Card& card : cards) {
    html_ += fmt::format(R"(<figure><img alt="{}" src="data:image/png;base64,{}"><figcaption>{})",
                         escaped(card.title), base64(card.png), element("b", card.title));
    for (const std::string& line : card.lines) html_ += element("span", line);
    html_ += "</figcaption></figure>\n";
  }
  html_ += "</div>\n";
}

void Page::save(const std::filesystem::path& path) const {
  OutputFile file(path);
  file.write(html_);
  file.commit();
}

}  // namespace cnn::cli
