// Tells the files that this library wrote as results from all others, by their content.

#include "io/results/earlier_results.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "io/file/limits.hpp"
#include "io/file/npy.hpp"
#include "io/images/picture_files.hpp"

namespace cnn {
namespace {

constexpr std::size_t telling_bytes = 1024;

bool holds_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// A user's notes below the answers make the file theirs.
bool ends_as_answers(const InputFile& file) {
  const std::size_t length = std::min(file.size(), limits::line_bytes);
  const std::string tail = file.text(file.size() - length, length - 1);
  const std::string last_line = tail.substr(tail.rfind('\n') + 1);
  return last_line.starts_with("Image ") || last_line.starts_with("Accuracy: ");
}

bool holds_predictions(const InputFile& file, std::string_view head) {
  constexpr std::array tables{
      "index,class,name,confidence\n0,", "index,class,name,confidence,label\n0,",
      "index,file,class,name,confidence\n0,", "index,file,class,name,confidence,label\n0,"};
  if (head.starts_with("Image 0000 : ")) return !holds_text(head, "\r") && ends_as_answers(file);
  if (head.starts_with(R"({"accuracy":)"))
    return holds_text(head, ",\"predictions\":[\n{\"class\":");
  return std::ranges::any_of(tables, [&](const char* start) { return head.starts_with(start); });
}

/// Other programs' results in COCO's format are laid out otherwise, and have no names.
bool holds_detections(std::string_view head) {
  return head == "[\n]\n" ||
         (head.starts_with("[\n{\"image_id\":") && holds_text(head, R"(,"category_name":")"));
}

bool holds_own_array(const InputFile& file, std::string_view head) {
  return is_npy(file) && holds_text(head.substr(0, head.find('}') + 1), "),  }");
}

bool holds_own_logits(const InputFile& file, std::string_view head) {
  if (!holds_own_array(file, head)) return false;
  const NpyHeader array = read_npy_header(file);
  return array.kind == 'f' && array.dimensions.size() == 2;
}

std::string seal_of(std::string_view source) {
  return fmt::format("\n// Written by cnn_cifar plan, checksum {:08x}\n",
                     crc32_z(0, reinterpret_cast<const Bytef*>(source.data()), source.size()));
}

bool holds_sealed_source(const InputFile& file) {
  const std::size_t seal_bytes = seal_of("").size();
  if (file.size() < seal_bytes) return false;
  const std::string text = file.contents(limits::text_bytes);
  return text.ends_with(seal_of(std::string_view(text).substr(0, text.size() - seal_bytes)));
}

}  // namespace

bool is_earlier_result(const std::filesystem::path& path, OutputKind kind) try {
  const InputFile file(path);
  const std::string head = file.head(telling_bytes);
  switch (kind) {
    case OutputKind::predictions:
      return holds_predictions(file, head);
    case OutputKind::logits:
      return holds_own_logits(file, head);
    case OutputKind::tensor:
      return holds_own_array(file, head);
    case OutputKind::picture:
      return is_saved_picture(head);
    case OutputKind::report:
      return head.starts_with("<!doctype html>\n") &&
             holds_text(head, "\n      content=\"default-src 'none'; img-src data:; style-src");
    case OutputKind::trace:
      return head.starts_with("{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_name\"");
    case OutputKind::tuning:
      return head.starts_with('{') && holds_text(head, R"("version")") &&
             holds_text(head, R"("entries")") && holds_text(head, R"("driver")");
    case OutputKind::kernel_source:
      return holds_sealed_source(file);
    case OutputKind::detections:
      return holds_detections(head);
    case OutputKind::data:
      break;
  }
  return false;
} catch (const InputError&) {
  return false;
}

void save_kernel_source(const std::filesystem::path& path, std::string_view source) {
  OutputFile file(path);
  file.write(source);
  file.write(seal_of(source));
  file.commit();
}

}  // namespace cnn
