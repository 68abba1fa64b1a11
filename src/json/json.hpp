#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/file_error.hpp"

namespace cnn {

using Json = nlohmann::json;

inline constexpr std::size_t deepest_json = 16;

/// Throws an InputError for bad syntax, a repeated key or nesting past the limit. Comments are
/// allowed.
void check_json(std::string_view text);

template <class Document = Json>
Document parse_json(std::string_view text) {
  check_json(text);
  return Document::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

/// One line of JSON. Bytes that are not UTF-8, as a file's name may hold, become U+FFFD.
std::string dump_json(const Json& value);

[[noreturn]] void fail_expecting(std::string_view expected, const Json& found);

int to_int(const Json& value);
std::size_t to_size(const Json& value);
float to_float(const Json& value);
std::string to_text(const Json& value);

/// Makes a converter of lists from a converter of their items.
template <class Item>
auto list_of(Item (*convert)(const Json&)) {
  return [convert](const Json& list) {
    if (!list.is_array()) fail_expecting("a list", list);
    std::vector<Item> items;
    for (const Json& item : list) items.push_back(convert(item));
    return items;
  };
}

/// Reads an object's members, and remembers which were asked for so as to catch mistyped keys.
class Fields {
 public:
  explicit Fields(const Json& object);

  /// Null if the member is absent.
  const Json* find(const std::string& key);
  const Json& at(const std::string& key);

  template <class Convert>
  auto required(const std::string& key, const Convert& convert) {
    const Json& value = at(key);
    return within(key, [&] { return convert(value); });
  }

  template <class Convert>
  auto optional(const std::string& key, const Convert& convert) {
    return find(key) != nullptr ? std::optional(required(key, convert)) : std::nullopt;
  }

  void refuse_others() const;

 private:
  const Json* object_;
  std::set<std::string> known_;
};

}  // namespace cnn
