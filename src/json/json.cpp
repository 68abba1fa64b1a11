#include "json/json.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <limits>

namespace cnn {
namespace {

/// Follows a parse without building anything, and throws at the first fault.
class StructureCheck final : public Json::json_sax_t {
 public:
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    if (!open_.back().insert(name).second) fail("the key {} appears twice", excerpt(name));
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view message = error.what();
    fail("not valid UTF-8 JSON: {:.240}", message.substr(message.find(' ') + 1));
  }

 private:
  bool enter() {
    if (open_.size() == deepest_json) {
      fail("the JSON nests deeper than the limit of {}", deepest_json);
    }
    open_.emplace_back();
    return true;
  }

  bool leave() {
    open_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> open_;  ///< The keys seen at each level.
};

}  // namespace

void check_json(std::string_view text) {
  StructureCheck check;
  Json::sax_parse(text, &check, Json::input_format_t::json, /*strict=*/true,
                  /*ignore_comments=*/true);
}

std::string dump_json(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

void fail_expecting(std::string_view expected, const Json& found) {
  fail("expected {}, found {:.60}", expected, dump_json(found));
}

int to_int(const Json& value) {
  const double number = value.is_number() ? value.get<double>() : std::nan("");
  if (number != std::floor(number) || std::abs(number) > std::numeric_limits<int>::max())
    fail_expecting("a 32-bit whole number", value);
  return static_cast<int>(number);
}

std::size_t to_size(const Json& value) {
  if (!value.is_number_unsigned()) fail_expecting("a size", value);
  return value.get<std::size_t>();
}

float to_float(const Json& value) {
  if (!value.is_number() || std::abs(value.get<double>()) > std::numeric_limits<float>::max()) {
    fail_expecting("a float32 number", value);
  }
  return value.get<float>();
}

std::string to_text(const Json& value) {
  if (!value.is_string()) fail_expecting("a string", value);
  return value.get<std::string>();
}

Fields::Fields(const Json& object) : object_(&object) {
  if (!object.is_object()) fail_expecting("an object", object);
}

const Json* Fields::find(const std::string& key) {
  known_.insert(key);
  const auto member = object_->find(key);
  return member == object_->end() || member->is_null() ? nullptr : &*member;
}

const Json& Fields::at(const std::string& key) {
  const Json* member = find(key);
  if (member == nullptr) fail("{} is missing", excerpt(key));
  return *member;
}

void Fields::refuse_others() const {
  for (const auto& member : object_->items()) {
    if (!known_.contains(member.key())) {
      fail("unknown key {}; the keys here are {}", excerpt(member.key()), fmt::join(known_, ", "));
    }
  }
}

}  // namespace cnn
