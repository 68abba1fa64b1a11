#pragma once

#include <string>
#include <string_view>

#include "cnn/model.hpp"
#include "support/files.hpp"

// A model small enough to check by hand: its logits are an image's mean red, green and blue, each
// as (byte - 128) / 64.

namespace cnn::test {

inline constexpr std::string_view colour_description = R"({
  "version": 1,
  "input": {"shape": [3, 32, 32], "mean": 128, "std": 64},
  "classes": ["red", "green", "blue"],
  "layers": [{"op": "average_pool", "kernel": 32}, {"name": "mix", "op": "dense", "outputs": 3}]
})";

/// Writes colours.json, colours.bin and colours.safetensors, and returns their model.
inline Model write_colour_model(const Scratch& scratch) {
  const std::vector<float> identity_then_bias{1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0};
  Model model = Model::load(scratch.write("colours.bin", bytes_of(identity_then_bias)),
                            scratch.write("colours.json", colour_description));
  model.save(scratch / "colours.safetensors");
  return model;
}

/// CIFAR-10 records in which image n has the label n % 3, and is 192 in that channel and 64 in the
/// others. Its logits are 1 and -1, and its confidence is 0.786986.
inline std::string colour_records(int count) {
  std::string records;
  for (int image = 0; image < count; ++image) {
    records += static_cast<char>(image % 3);
    for (int channel = 0; channel < 3; ++channel) {
      records.append(1024, static_cast<char>(channel == image % 3 ? 192 : 64));
    }
  }
  return records;
}

}  // namespace cnn::test
