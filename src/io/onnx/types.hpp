#pragma once

#include "io/onnx/value.hpp"

// The types of ONNX's tensors. graph/domains.hpp says how a device holds them.
namespace cnn::importer {

/// By ONNX's own numbers.
namespace onnx_type {
inline constexpr int float32 = 1;
inline constexpr int uint8 = 2;
inline constexpr int int8 = 3;
inline constexpr int uint16 = 4;
inline constexpr int int16 = 5;
inline constexpr int int32 = 6;
inline constexpr int int64 = 7;
inline constexpr int boolean = 9;
inline constexpr int float16 = 10;
inline constexpr int float64 = 11;
inline constexpr int uint32 = 12;
inline constexpr int uint64 = 13;
inline constexpr int bfloat16 = 16;
}  // namespace onnx_type

inline bool is_half_type(int type) {
  return type == onnx_type::float16 || type == onnx_type::bfloat16;
}

inline bool is_real_type(int type) {
  return type == onnx_type::float32 || type == onnx_type::float64 || is_half_type(type);
}

inline bool is_integer_type(int type) { return !is_real_type(type) && type != onnx_type::boolean; }

inline int type_of(const Value& value) {
  if (value.onnx_type != 0) return value.onnx_type;
  return value.is_integral() ? onnx_type::int64 : onnx_type::float32;
}

inline Value with_type(Value value, int type) {
  value.onnx_type = type;
  value.holds_integers = !is_real_type(type);
  return value;
}

}  // namespace cnn::importer
