#include <yaml.h>

#include <algorithm>
#include <map>
#include <new>

#include "core/fail.hpp"
#include "io/file/text.hpp"
#include "io/labels/yolo_labels.hpp"

namespace cnn {
namespace {

/// libyaml's events, one at a time, so that nothing but the names is kept.
class YamlEvents {
 public:
  explicit YamlEvents(std::string_view text) : unread_(text) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input(&parser_, read, &unread_);
  }
  YamlEvents(const YamlEvents&) = delete;
  YamlEvents(YamlEvents&&) = delete;
  YamlEvents& operator=(const YamlEvents&) = delete;
  YamlEvents& operator=(YamlEvents&&) = delete;
  ~YamlEvents() { yaml_parser_delete(&parser_); }

  yaml_event_type_t next() {
    yaml_event_t event;
    if (yaml_parser_parse(&parser_, &event) == 0) {
      if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
      if (parser_.error == YAML_READER_ERROR) fail("it is not YAML: {}", parser_.problem);
      fail("line {}: it is not YAML: {}", parser_.problem_mark.line + 1, parser_.problem);
    }
    const yaml_event_type_t type = event.type;
    scalar_.clear();
    if (type == YAML_SCALAR_EVENT) {
      const auto& scalar = event.data.scalar;
      scalar_.assign(scalar.value, scalar.value + scalar.length);
    }
    yaml_event_delete(&event);
    if (type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT) ++depth_;
    if (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT) --depth_;
    // libyaml's time grows with the square of the depth.
    if (depth_ > deepest) fail("it is nested more than {} deep", deepest);
    return type;
  }

  /// Passes over the rest of a list or a dictionary that has just begun in the outermost one.
  void skip_nested() {
    while (depth_ > 1) next();
  }

  /// Of the latest event; empty if that was no scalar.
  [[nodiscard]] const std::string& scalar() const { return scalar_; }

 private:
  static constexpr int deepest = 64;

  static int read(void* source, unsigned char* buffer, std::size_t size, std::size_t* count) {
    std::string_view& unread = *static_cast<std::string_view*>(source);
    *count = std::min(size, unread.size());
    std::copy_n(unread.begin(), *count, buffer);
    unread.remove_prefix(*count);
    return 1;
  }

  std::string_view unread_;
  yaml_parser_t parser_{};
  std::string scalar_;
  int depth_ = 0;
};

[[noreturn]] void refuse_yaml_names() {
  fail("its names are neither a list nor a dictionary by the numbers from 0");
}

std::vector<std::string> names_in_yaml(YamlEvents& events) {
  const yaml_event_type_t kind = events.next();
  if (kind == YAML_ALIAS_EVENT) fail("its names are an alias, and must be written out");
  if (kind != YAML_SEQUENCE_START_EVENT && kind != YAML_MAPPING_START_EVENT) refuse_yaml_names();
  std::map<int, std::string> names;
  for (yaml_event_type_t type = events.next();
       type != YAML_SEQUENCE_END_EVENT && type != YAML_MAPPING_END_EVENT; type = events.next()) {
    std::optional<int> number = static_cast<int>(names.size());
    if (kind == YAML_MAPPING_START_EVENT) {
      number = parse_whole_number(events.scalar());
      type = events.next();
    }
    if (!number || type != YAML_SCALAR_EVENT) refuse_yaml_names();
    if (!names.emplace(*number, events.scalar()).second)
      fail("two of its names have the number {}", *number);
  }
  std::vector<std::string> listed;
  for (const auto& [number, name] : names) {
    if (number != std::ssize(listed)) fail("its names lack the number {}", listed.size());
    listed.push_back(name);
  }
  return listed;
}

}  // namespace

YoloClasses parse_yolo_yaml(std::string_view text) {
  require_utf8(text);
  YamlEvents events(text);
  events.next();
  if (events.next() != YAML_DOCUMENT_START_EVENT || events.next() != YAML_MAPPING_START_EVENT)
    fail("expected a dictionary, with a key such as names");
  YoloClasses classes;
  while (events.next() != YAML_MAPPING_END_EVENT) {
    const std::string key = events.scalar();
    events.skip_nested();
    classes.has_keypoints |= key == "kpt_shape";
    if (key == "names") {
      classes.names = names_in_yaml(events);
    } else {
      events.next();
      events.skip_nested();
    }
  }
  return classes;
}

}  // namespace cnn
