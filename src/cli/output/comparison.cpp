#include "output/comparison.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "cnn/error.hpp"
#include "json/json.hpp"
#include "output/kernel_table.hpp"
#include "output/page.hpp"
#include "output/profile.hpp"
#include "output/provenance.hpp"
#include "output/terminal.hpp"

namespace cnn::cli {
namespace {

constexpr std::array legend{
    "Images/s: batches back to back, their input already on the device.",
    "Latency: one such batch alone, on the wall clock.",
    "From host: one batch from float32 tensors in ordinary memory to its outputs there.",
    "Whole job: from images in host memory to predictions on the host.",
    "Times are medians, with (slowest - fastest) / median in brackets.",
    "Of peak: operations counted as direct convolution, over the device's measured fp32 peak.",
    "Winograd, tensor cores and narrow types can take that past 100%."};

std::optional<double> figure_of(const Json& result, const char* key) {
  const auto member = result.find(key);
  if (member == result.end() || member->is_null()) return std::nullopt;
  return member->get<double>();
}

std::string formatted(const Json& result, const char* key, int decimals,
                      const char* spread_key = "") {
  const auto figure = figure_of(result, key);
  if (!figure) return "-";
  const auto spread = figure_of(result, spread_key);
  return fmt::format("{:.{}f}{}", *figure, decimals, spread ? " (" + percent(spread) + ")" : "");
}

std::string device_of(const Json& run) {
  const std::string source = run.value("source", "");
  return (source.empty() ? "" : source + ": ") + run.at("device").get<std::string>();
}

std::string title_of(const Json& run) {
  const double batch = run.at("batch");
  const std::string algorithm = run.value("algorithm", "automatic");
  return fmt::format("{}, {}{}{}", device_of(run), run.at("precision").get<std::string>(),
                     batch == 0 ? "" : fmt::format(", batch {}", batch),
                     algorithm == "automatic" ? "" : ", " + algorithm);
}

std::string failure_text(const Json& failure) {
  return fmt::format("No result for {}: {}", title_of(failure),
                     failure.at("error").get<std::string>());
}

double speed_of(const Json& result) { return result.at("images_per_second"); }

Table results_table(const Json& results) {
  double best = 0;
  for (const Json& result : results) best = std::max(best, speed_of(result));
  Table table{"<<>>>>>>>>>><<",
              {{"Device", "Precision", "Batch", "Images/s", "Of best", "Of peak", "Latency ms",
                "From host ms", "Job images", "Whole job ms", "Set-up s", "Accuracy", "Algorithm",
                "Path"}}};
  for (const Json& result : results) {
    const auto accuracy = figure_of(result, "accuracy");
    table.rows.push_back(
        {device_of(result), result.at("precision"), formatted(result, "batch", 0),
         formatted(result, "images_per_second", 0, "images_per_second_spread"),
         percent(speed_of(result) / best), percent(figure_of(result, "share_of_peak")),
         formatted(result, "latency_ms", 3, "latency_spread"),
         formatted(result, "host_ms", 3, "host_spread"), formatted(result, "job_images", 0),
         formatted(result, "job_ms", 2, "job_spread"), formatted(result, "setup_seconds", 2),
         percent(accuracy) + (accuracy ? " of " + formatted(result, "accuracy_images", 0) : ""),
         result.value("algorithm", "-"), result.value("path", "")});
  }
  return table;
}

/// Each result's profile and its kernel's table, under their headings.
std::vector<std::pair<std::string, Table>> details_of(const Json& results) {
  std::vector<std::pair<std::string, Table>> details;
  for (const Json& result : results) {
    if (result.contains("profile")) {
      details.emplace_back(fmt::format("{}: the steps of {} images", title_of(result),
                                       formatted(result, "job_images", 0)),
                           profile_table(result["profile"]));
    }
    if (result.contains("kernel"))
      details.emplace_back(title_of(result) + ": each layer alone", kernel_table(result["kernel"]));
  }
  return details;
}

/// One line for each different thing that was run.
std::vector<std::string> subjects_of(const Json& results) {
  std::vector<std::string> subjects;
  for (Json result : results) {
    result.erase("algorithm");  // It has a column.
    std::string subject;
    for (const Row& row : provenance_rows(result))
      subject += fmt::format("{} {}. ", row[0], row[1]);
    if (subject.empty()) continue;
    subject.pop_back();
    if (result.contains("source"))
      subject = fmt::format("In {}: {}", result["source"].get<std::string>(), subject);
    if (std::ranges::count(subjects, subject) == 0) subjects.push_back(subject);
  }
  return subjects;
}

/// Speeds mean little beside each other unless they are for the same work.
std::vector<std::string> notes_on(const Comparison& comparison) {
  std::vector<std::string> notes = subjects_of(comparison.results);
  const auto work = [](const Json& result) { return figure_of(result, "flops_per_image"); };
  if (std::ranges::any_of(comparison.results, [&](const Json& result) {
        return work(result) != work(comparison.results.front());
      })) {
    notes.emplace_back("These results are not all for the same network.");
  }
  for (const Json& failure : comparison.failures) notes.push_back(failure_text(failure));
  notes.insert(notes.end(), legend.begin(), legend.end());
  return notes;
}

Json read_saved_json(const std::filesystem::path& path) {
  constexpr std::uintmax_t most_bytes = 16 << 20;
  std::error_code error;
  const std::uintmax_t bytes = file_size(path, error);
  if (error) throw InputError(error.message());
  if (bytes > most_bytes) throw InputError(fmt::format("the limit is {} bytes", most_bytes));
  return parse_json<Json>((std::ostringstream{} << std::ifstream(path).rdbuf()).str());
}

/// Throws unless all of it can be shown.
void check(const Comparison& comparison) {
  if (comparison.results.empty()) throw InputError("it holds none");
  for (const Json& result : comparison.results) {
    if (speed_of(result) <= 0 || result.at("latency_ms").get<double>() <= 0) {
      throw InputError("a speed or a latency is not above zero");
    }
    title_of(result);
  }
  results_table(comparison.results);
  details_of(comparison.results);
  notes_on(comparison);
}

void print_comparison(const Comparison& comparison) {
  for (const auto& [heading, table] : details_of(comparison.results)) {
    fmt::print("{}\n", heading);
    print_paragraph(table);
  }
  print_paragraph(results_table(comparison.results));
  for (const std::string& note : notes_on(comparison)) fmt::print("{}\n", note);
}

void save_page(const std::filesystem::path& path, const Comparison& comparison) {
  const Json& results = comparison.results;
  Page page("Device comparison");
  const auto add_chart = [&](const char* heading, const char* key, int decimals) {
    std::vector<ChartBar> bars;
    for (const Json& result : results) {
      bars.push_back({title_of(result), result.at(key), formatted(result, key, decimals)});
    }
    page.heading(heading);
    page.chart(bars);
  };
  add_chart("Images per second: longer is better", "images_per_second", 0);
  add_chart("Milliseconds for one batch: shorter is better", "latency_ms", 3);
  page.heading("All figures");
  page.table(results_table(results));
  for (const std::string& note : notes_on(comparison)) page.note(note);
  for (const auto& [heading, table] : details_of(results)) {
    page.heading(heading);
    page.table(table);
  }
  page.save(path);
}

}  // namespace

void Comparison::merge(const std::filesystem::path& path) {
  try {
    const Json file = read_saved_json(path);
    const Comparison saved{file.at("results"), file.value("failures", Json::array())};
    check(saved);
    const auto append = [&](Json& list, const Json& runs) {
      for (const Json& run : runs) list.emplace_back(run).emplace("source", path.stem().string());
    };
    append(results, saved.results);
    append(failures, saved.failures);
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{}: cannot read it as results of `bench --json`: {:.240}",
                                 path.string(), error.what()));
  }
}

void Comparison::publish(const Options& options) const {
  if (!options.report.empty()) save_page(options.report, *this);
  if (options.json) {
    print_json({{"results", results}, {"failures", failures}});
  } else {
    print_comparison(*this);
  }
}

}  // namespace cnn::cli
