#include "io/model/metadata.hpp"

#include <algorithm>
#include <cmath>

#include "io/file/text.hpp"
#include "json/json.hpp"

namespace cnn {
namespace {

/// The value of the first of `keys` that there is, in any case.
std::string_view entry_among(const Metadata& metadata, std::initializer_list<const char*> keys) {
  for (const char* wanted : keys) {
    for (const auto& [key, value] : metadata) {
      if (lower_case(key) == wanted) return trim(value);
    }
  }
  return {};
}

/// Python's text for a list or a dictionary as JSON, in which every number is a string too.
std::string python_as_json(std::string_view text) {
  constexpr std::string_view digits = "0123456789";
  std::string json;
  while (!text.empty()) {
    const char first = text.front();
    std::size_t end = 1;
    if (first == '\'' || first == '"') {
      std::string word;
      for (; end < text.size() && text[end] != first; ++end) {
        if (text[end] == '\\' && end + 1 < text.size()) ++end;
        word += text[end];
      }
      json += dump_json(word);
      ++end;
    } else if (digits.find(first) != std::string_view::npos) {
      end = text.find_first_not_of(digits);
      json += dump_json(text.substr(0, end));
    } else {
      json += first;
    }
    text.remove_prefix(std::min(end, text.size()));
  }
  return json;
}

/// Empty unless there is one number, or one for each channel.
std::vector<double> numbers_in(std::string_view text, int channels) {
  if (text.size() > 1 && (text.front() == '[' || text.front() == '('))
    text = text.substr(1, text.size() - 2);
  std::vector<double> numbers;
  for (const std::string& cell : split_cells(text, ',')) {
    const std::optional<double> number = parse_number<double>(cell);
    if (!number || !std::isfinite(*number)) return {};
    numbers.push_back(*number);
  }
  if (numbers.size() == 1) numbers.resize(channels, numbers.front());
  return std::ssize(numbers) == channels ? numbers : std::vector<double>();
}

}  // namespace

std::vector<std::string> names_in_json(const Json& value) {
  if (!value.is_object()) return list_of(to_text)(value);
  Fields fields(value);
  std::vector<std::string> names;
  while (names.size() < value.size())
    names.push_back(fields.required(std::to_string(names.size()), to_text));
  return names;
}

bool puts_blue_first(const Metadata& metadata) {
  return lower_case(entry_among(metadata, {"image.bitmappixelformat"})) == "bgr8";
}

std::vector<std::string> names_in(const Metadata& metadata) try {
  const std::string_view text =
      entry_among(metadata, {"names", "id2label", "class_names", "classes", "labels"});
  if (text.empty()) return {};
  if (text.front() != '[' && text.front() != '{')
    return split_cells(text, text.find('\n') == std::string_view::npos ? ',' : '\n');
  return names_in_json(parse_json(Json::accept(text) ? std::string(text) : python_as_json(text)));
} catch (const InputError&) {
  return {};
}

std::optional<Normalisation> normalisation_in(const Metadata& metadata, int channels) try {
  const auto mean = numbers_in(entry_among(metadata, {"mean", "image_mean"}), channels);
  const auto deviation = numbers_in(entry_among(metadata, {"std", "image_std"}), channels);
  if (!mean.empty() && !deviation.empty() && std::ranges::min(deviation) > 0) {
    const bool of_bytes = std::ranges::max(mean) > 1 || std::ranges::max(deviation) > 1;
    Normalisation normalisation;
    for (int channel = 0; channel < channels; ++channel) {
      normalisation.mean.push_back(static_cast<float>(mean[channel] * (of_bytes ? 1 : 255)));
      normalisation.deviation.push_back(
          static_cast<float>(deviation[channel] * (of_bytes ? 1 : 255)));
    }
    return normalisation;
  }
  const auto uniform = [&](float centre, float spread) {
    return Normalisation{std::vector(channels, centre), std::vector(channels, spread)};
  };
  const std::string range = lower_case(entry_among(metadata, {"image.nominalpixelrange"}));
  if (range == "nominalrange_0_255") return uniform(0, 1);
  if (range == "nominalrange_16_235") return uniform(-16 * 255.F / 219, 255.F / 219);
  if (range == "normalized_0_1") return uniform(0, 255);
  if (range == "normalized_1_1") return uniform(127.5, 127.5);
  return std::nullopt;
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace cnn
