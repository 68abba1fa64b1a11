#include "io/model/safetensors.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>

#include "core/arithmetic.hpp"
#include "core/narrow_float.hpp"
#include "io/file/foreign_files.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "io/model/description.hpp"
#include "io/model/tensors.hpp"
#include "json/json.hpp"

namespace cnn {
namespace {

constexpr std::size_t length_bytes = sizeof(std::uint64_t);
constexpr const char* metadata_key = "__metadata__";
constexpr const char* description_key = "cnn_cifar";
constexpr float int8_limit = 127;

/// The float32 factors, one for each output channel, that go with an int8 tensor.
NamedTensor scales_of(const NamedTensor& tensor) {
  return {tensor.name + "_scale", {tensor.dimensions[0]}};
}

struct Entry {
  std::string dtype;
  std::vector<std::size_t> dimensions;
  std::size_t begin = 0;  ///< Counted from the end of the header.
  std::size_t end = 0;
};

Entry to_entry(const Json& object) {
  Fields fields(object);
  const auto offsets = fields.required("data_offsets", list_of(to_size));
  if (offsets.size() != 2 || offsets[0] > offsets[1]) fail("its data_offsets are not a range");
  return {fields.required("dtype", to_text), fields.required("shape", list_of(to_size)), offsets[0],
          offsets[1]};
}

struct Header {
  std::map<std::string, Entry> entries;
  std::optional<std::string> description;
};

/// Tensors lie end to end and fill the file, so none can claim more than the file holds.
void check_extent(const Header& header, std::size_t data_bytes) {
  std::vector<std::pair<std::size_t, std::size_t>> ranges;
  ranges.reserve(header.entries.size());
  for (const auto& [name, entry] : header.entries) ranges.emplace_back(entry.begin, entry.end);
  std::ranges::sort(ranges);
  std::size_t claimed = 0;
  for (const auto& [begin, end] : ranges) {
    if (begin != claimed) fail("its tensors overlap or leave a gap at offset {}", begin);
    claimed = end;
  }
  if (claimed != data_bytes) fail("expected {} bytes of tensors, found {}", claimed, data_bytes);
}

Header parse_header(std::string_view text, std::size_t data_bytes) {
  const Json root = parse_json(text);
  Header header;
  if (const Json* metadata = Fields(root).find(metadata_key)) {
    header.description = Fields(*metadata).optional(description_key, to_text);
  }
  for (const auto& member : root.items()) {
    if (member.key() == metadata_key) continue;
    header.entries[member.key()] = within(member.key(), [&] { return to_entry(member.value()); });
  }
  check_extent(header, data_bytes);
  return header;
}

class Reader {
 public:
  explicit Reader(const InputFile& file) : file_(&file) {
    const auto length = file.values<std::uint64_t>(0, 1).front();
    if (length > limits::json_bytes) {
      fail("{}: expected a safetensors header of at most {} bytes, found a claim of {}",
           file.name(), limits::json_bytes, length);
    }
    const std::string text = file.text(length_bytes, length);
    data_start_ = length_bytes + length;
    header_ = within(file.name(), [&] { return parse_header(text, file.size() - data_start_); });
  }

  [[nodiscard]] ModelData described_network() const {
    return within(file_->name(), [&] {
      if (!header_.description) fail(Missing::description, "it does not describe its network");
      return parse_description(*header_.description);
    });
  }

  std::vector<float> take_expanded(const NamedTensor& tensor) {
    // PyTorch stores none for a layer with bias=False.
    if (tensor.name.ends_with(".bias") && !header_.entries.contains(tensor.name))
      return std::vector<float>(tensor.size());
    const std::string dtype = entry_of(tensor).dtype;
    if (dtype == "F16" || dtype == "BF16") {
      const auto bits = take<std::uint16_t>(tensor, dtype);
      std::vector<float> values(bits.size());
      std::ranges::transform(bits, values.begin(), dtype == "F16" ? from_fp16 : from_bf16);
      return values;
    }
    if (dtype != "I8") return take<float>(tensor, "F32");
    const auto levels = take<std::int8_t>(tensor, "I8");
    const auto scales = take<float>(scales_of(tensor), "F32");
    const std::size_t per_output = levels.size() / scales.size();
    std::vector<float> values(levels.size());
    for (std::size_t output = 0; output < scales.size(); ++output) {
      for (std::size_t at = output * per_output; at < (output + 1) * per_output; ++at) {
        values[at] = static_cast<float>(levels[at]) * scales[output];
      }
    }
    return values;
  }

  /// A tensor left over, such as a batch norm's, means that the network is not the one trained.
  void refuse_untaken() const {
    if (header_.entries.empty()) return;
    fail("{}: no layer uses the tensor {}", file_->name(), excerpt(header_.entries.begin()->first));
  }

 private:
  [[nodiscard]] const Entry& entry_of(const NamedTensor& tensor) const {
    const auto found = header_.entries.find(tensor.name);
    if (found == header_.entries.end()) fail("{}: it has no tensor {}", file_->name(), tensor.name);
    return found->second;
  }

  template <class Value>
  std::vector<Value> take(const NamedTensor& tensor, std::string_view dtype) {
    const Entry entry = entry_of(tensor);
    const std::size_t bytes = tensor.size() * sizeof(Value);
    if (entry.dtype != dtype || entry.dimensions != tensor.dimensions ||
        entry.end - entry.begin != bytes) {
      fail("{}: {}: expected {} [{}] in {} bytes, found {} [{}] in {}", file_->name(), tensor.name,
           dtype, fmt::join(tensor.dimensions, ", "), bytes, entry.dtype,
           fmt::join(entry.dimensions, ", "), entry.end - entry.begin);
    }
    header_.entries.erase(tensor.name);
    return file_->values<Value>(data_start_ + entry.begin, tensor.size());
  }

  const InputFile* file_;
  std::size_t data_start_ = 0;
  Header header_;
};

struct Quantised {
  NamedTensor tensor;
  std::vector<std::int8_t> levels;
  std::vector<float> scales;
};

Quantised quantise(const NamedTensor& tensor) {
  Quantised result{tensor};
  const std::size_t per_output = tensor.size() / tensor.dimensions[0];
  for (std::span rest(**tensor.values); !rest.empty(); rest = rest.subspan(per_output)) {
    const auto channel = rest.first(per_output);
    const auto [least, most] = std::ranges::minmax(channel);
    const float scale = std::max(std::abs(least), std::abs(most)) / int8_limit;
    result.scales.push_back(scale);
    for (const float weight : channel) {
      const float level = std::isnormal(scale) ? std::nearbyint(weight / scale) : 0;
      result.levels.push_back(static_cast<std::int8_t>(level));
    }
  }
  return result;
}

bool has_safetensors_header(const InputFile& file) {
  using namespace std::string_view_literals;
  // The upper half of the header's length, then the header's first character.
  return file.head(length_bytes + 1).ends_with("\0\0\0\0{"sv);
}

}  // namespace

bool is_safetensors(const InputFile& file) {
  return has_safetensors_header(file) || extension_of(file.path()) == ".safetensors";
}

ModelData read_safetensors(const InputFile& file, std::optional<ModelData> network) {
  if (!has_safetensors_header(file)) refuse_foreign_model(file);
  Reader reader(file);
  ModelData model = network ? std::move(*network) : reader.described_network();
  for (const NamedTensor& tensor : tensors_of(model.graph)) {
    *tensor.values = share(reader.take_expanded(tensor));
  }
  reader.refuse_untaken();
  return model;
}

void write_safetensors(OutputFile& file, const ModelData& model, WeightType type) {
  Graph graph = stored_graph(model);
  Json header{{metadata_key, {{description_key, describe(model)}}}};
  std::vector<std::span<const std::byte>> blocks;
  std::size_t offset = 0;
  const auto add = [&](const NamedTensor& tensor, std::string_view dtype, const auto& values) {
    const auto bytes = blocks.emplace_back(std::as_bytes(std::span(values)));
    header[tensor.name] = {{"dtype", dtype},
                           {"shape", tensor.dimensions},
                           {"data_offsets", {offset, offset + bytes.size()}}};
    offset += bytes.size();
  };

  std::vector<Quantised> quantised;
  for (const NamedTensor& tensor : tensors_of(graph)) {
    if (type == WeightType::int8 && tensor.dimensions.size() > 1) {
      quantised.push_back(quantise(tensor));
    } else {
      add(tensor, "F32", **tensor.values);
    }
  }
  // Bytes go last, so that every float is aligned for readers that map the file.
  for (const Quantised& weights : quantised) add(scales_of(weights.tensor), "F32", weights.scales);
  for (const Quantised& weights : quantised) add(weights.tensor, "I8", weights.levels);

  std::string text = dump_json(header);
  text.resize(round_up(text.size(), length_bytes), ' ');
  const std::array<std::uint64_t, 1> length{text.size()};
  file.write_values(length);
  file.write(text);
  for (const auto& block : blocks) file.write_values(block);
}

}  // namespace cnn
