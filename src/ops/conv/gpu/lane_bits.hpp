#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cnn {

/// How a matrix's rows, or its columns, are spread over a sub-group. Each bit of their number is a
/// bit of the lane's number, or of the element's place in that lane's registers.
class LaneBits {
 public:
  enum Bit { l0, l1, l2, l3, l4, e0, e1, e2, e3, e4 };

  /// The lowest first.
  LaneBits(std::initializer_list<Bit> bits) : bits_(bits) {}

  [[nodiscard]] int count() const { return 1 << bits_.size(); }
  [[nodiscard]] int at(int lane, int element) const;
  /// The least lane and element that give `number`.
  [[nodiscard]] std::pair<int, int> holder_of(int number) const;
  [[nodiscard]] LaneBits of_lanes() const;
  [[nodiscard]] LaneBits of_elements() const;
  [[nodiscard]] LaneBits then(const LaneBits& higher) const;
  /// The same bits, in the order that they have in a lane's or an element's number.
  [[nodiscard]] LaneBits sorted() const;
  /// at(), as OpenCL C over `lane` and `element`.
  [[nodiscard]] std::string code() const;
  /// The element that gives the number in `name`, likewise.
  [[nodiscard]] std::string element_code(std::string_view name) const;

 private:
  std::vector<Bit> bits_;
};

}  // namespace cnn
