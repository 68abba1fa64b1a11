#include "io/labels/labels.hpp"

#include "cnn/output_file.hpp"
#include "io/file/file_error.hpp"
#include "io/file/npy.hpp"
#include "io/file/text.hpp"
#include "io/labels/label_arrays.hpp"
#include "io/labels/label_table.hpp"
#include "io/labels/row_matching.hpp"

namespace cnn {
namespace {

/// A class below 65,536 has two zero bytes in its first four, which no text does.
bool is_raw(const InputFile& file) {
  const std::string head = file.head(4);
  return extension_of(file.path()) == ".bin" || head.ends_with(std::string(2, '\0'));
}

MatchedLabels match_labels(const InputFile& file, const ClassIndex& classes,
                           const LabelledImages& images) {
  if (is_npy(file)) return read_npy_labels(file, classes, images);
  if (is_raw(file)) return read_raw_labels(file, classes, images);
  const std::string text = read_text(file);
  return within(file.name(),
                [&] { return match_rows(parse_label_table(text, classes, images), images); });
}

}  // namespace

MatchedLabels read_labels(const std::filesystem::path& path, const ClassIndex& classes,
                          const LabelledImages& images) {
  MatchedLabels matched = match_labels(InputFile(path), classes, images);
  if (images.count == 0 && matched.offered > images.total) {
    matched.warnings.push_back(
        fmt::format("it holds {} labels, but there are {} images", matched.offered, images.total));
  }
  for (std::string& warning : matched.warnings)
    warning = fmt::format("{}: {}", path.string(), warning);
  matched.how = fmt::format("{}, {}", path.filename().string(), matched.how);
  return matched;
}

void write_labels(const std::filesystem::path& path, const std::vector<int>& labels) {
  OutputFile file(path);
  file.write_values(labels);
  file.commit();
}

}  // namespace cnn
