#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "io/labels/label_table.hpp"
#include "io/labels/picture_names.hpp"

namespace cnn {

/// How a column says which image a row is for, from the weakest way to the strongest.
enum class KeyKind {
  none,
  broken_count,    ///< Meant to count the images, but with a gap, a repeat or another start.
  count,           ///< The numbers from 0 or from 1, once each.
  other_names,     ///< Names of files, but not of these pictures.
  picture_number,  ///< The numbers in the pictures' names.
  picture_name,
};

struct KeyColumn {
  std::size_t index = 0;
  KeyKind kind = KeyKind::none;
  std::size_t pictures_named = 0;
  /// 0 for a heading that does not mean a key. It only settles what the cells leave open.
  int heading_rank = 0;
  bool counts = false;    ///< Whether it would do as a KeyKind::count.
  bool shuffled = false;  ///< Whether its cells mostly differ, and are out of natural order.
};

/// Also takes "3.0", and numbers past 32 bits.
std::optional<long long> parse_id(std::string_view cell);

/// Every column that holds no labels, with the best key first.
std::vector<KeyColumn> rank_key_columns(const LabelTable& table, const PictureNames& names,
                                        bool has_pictures);

/// Whether nothing but their order in the table speaks for one of two keys.
bool are_rivals(const KeyColumn& first, const KeyColumn& second);

}  // namespace cnn
