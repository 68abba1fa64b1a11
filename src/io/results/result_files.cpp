#include "cnn/result_files.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "cnn/output_file.hpp"
#include "core/fail.hpp"
#include "io/file/npy.hpp"
#include "io/images/picture_folder.hpp"
#include "json/json.hpp"

namespace cnn {
namespace {

using ClassNames = std::span<const std::string>;

std::string name_of_class(ClassNames names, int label) {
  return label == no_class ? "unreadable" : as_utf8(names[label]);
}

void write_answers(OutputFile& file, const Results& results, const Dataset& dataset,
                   ClassNames names) {
  std::size_t image = 0;
  for (const auto& [label, confidence] : results.predictions) {
    file.write(fmt::format("Image {:04} : {} : {:<10}\t{:f}\n", image++, label,
                           name_of_class(names, label), confidence));
  }
  if (const auto accuracy = dataset.accuracy(results)) {
    file.write(fmt::format("Accuracy: {:f}\n", *accuracy));
  }
}

/// An apostrophe keeps a spreadsheet from running text as a formula.
std::string csv_cell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : as_utf8(text)) cell.append(letter == '"' ? 2 : 1, letter);
  const bool plain = cell.find_first_of(",;\"\t\r\n") == std::string::npos;
  return plain ? cell : '"' + cell + '"';
}

void write_csv(OutputFile& file, const Results& results, const Dataset& dataset, ClassNames names) {
  const bool named = !dataset.files.empty();
  const bool labelled = !dataset.labels.empty();
  file.write(fmt::format("index,{}class,name,confidence{}\n", named ? "file," : "",
                         labelled ? ",label" : ""));
  for (std::size_t image = 0; image < results.predictions.size(); ++image) {
    const auto [label, confidence] = results.predictions[image];
    const std::string prediction =
        label == no_class ? ",,"
                          : fmt::format("{},{},{:f}", label, csv_cell(names[label]), confidence);
    file.write(fmt::format(
        "{},{}{}{}\n", image, named ? csv_cell(dataset.files.at(image).string()) + ',' : "",
        prediction, labelled ? fmt::format(",{}", dataset.labels.at(image)) : ""));
  }
}

/// Written an image at a time, so that a long job needs no document in memory.
void write_json(OutputFile& file, const Results& results, const Dataset& dataset,
                ClassNames names) {
  const auto accuracy = dataset.accuracy(results);
  file.write(fmt::format(R"({{"accuracy":{},"predictions":[)",
                         dump_json(accuracy ? Json(*accuracy) : Json())));
  for (std::size_t image = 0; image < results.predictions.size(); ++image) {
    const auto [label, confidence] = results.predictions[image];
    Json row{{"index", image}, {"class", nullptr}, {"name", nullptr}, {"confidence", nullptr}};
    if (label != no_class)
      row.update({{"class", label}, {"name", as_utf8(names[label])}, {"confidence", confidence}});
    if (!dataset.files.empty()) row["file"] = as_utf8(dataset.files.at(image).string());
    if (!dataset.labels.empty()) row["label"] = dataset.labels.at(image);
    file.write((image == 0 ? "\n" : ",\n") + dump_json(row));
  }
  file.write("\n]}\n");
}

}  // namespace

std::string as_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
    utf8proc_int32_t letter = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(bytes, std::ssize(text), &letter);
    if (length > 0) {
      valid += text.substr(0, length);
    } else {
      valid += fmt::format("\\x{:02X}", *bytes);
    }
    text.remove_prefix(length > 0 ? length : 1);
  }
  return valid;
}

void check_predictions_name(const std::filesystem::path& path) {
  constexpr std::array binary{".npy", ".npz", ".xls", ".xlsx", ".parquet", ".pdf"};
  if (is_named_as_picture(path.string()) || std::ranges::count(binary, extension_of(path)) != 0) {
    fail("{}: predictions are written as text, .csv or .json, and not as {}", path.string(),
         extension_of(path));
  }
}

void save_predictions(const std::filesystem::path& path, const Results& results,
                      const Dataset& dataset, ClassNames class_names) {
  if (class_names.size() != results.classes) {
    fail("there are {} names for {} classes", class_names.size(), results.classes);
  }
  OutputFile file(path);
  const std::string extension = extension_of(path);
  if (extension == ".csv") {
    write_csv(file, results, dataset, class_names);
  } else if (extension == ".json") {
    write_json(file, results, dataset, class_names);
  } else {
    write_answers(file, results, dataset, class_names);
  }
  file.commit();
}

void save_logits(const std::filesystem::path& path, const Results& results) {
  OutputFile file(path);
  write_npy_matrix(file, results.logits, results.classes);
  file.commit();
}

}  // namespace cnn
