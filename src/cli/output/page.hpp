#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "output/roofline.hpp"
#include "output/table.hpp"

namespace cnn::cli {

struct ChartBar {
  std::string label;
  double value = 0;
  std::string figure;
};

struct Card {
  std::string png;
  std::string title;
  Row lines;
};

struct Curve {
  std::string name;
  std::vector<double> values;  ///< From 0 to 1, at even steps from 0 to 1.
};

struct CurvePlot {
  std::string title;
  std::vector<Curve> curves;
};

/// One self-contained HTML page, with no scripts. All that it is given is plain text.
class Page {
 public:
  explicit Page(std::string_view title);

  void heading(std::string_view text);
  void note(std::string_view text);
  /// Rows of a name and a value.
  void facts(const Table& table);
  /// The first row is the header.
  void table(const Table& table);
  /// A square table of counts, each shaded by its share of its row.
  void matrix(const Table& table);
  void chart(std::span<const ChartBar> bars);
  void plot(const Roofline& roofline);
  /// Precision against recall.
  void plots(std::span<const CurvePlot> plots, bool large);
  void gallery(std::span<const Card> cards, bool large = false);

  void save(const std::filesystem::path& path) const;

 private:
  std::string html_;
};

}  // namespace cnn::cli
