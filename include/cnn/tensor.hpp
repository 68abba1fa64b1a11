#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace cnn {
class KeptValues;  // Internal, so declared ahead of what is exported.
}

#pragma GCC visibility push(default)
namespace cnn {

/// What a tensor's numbers are. A boolean is a byte of 0 or 1.
enum class ValueType { float32, float16, bfloat16, float64, int8, uint8, int32, int64, boolean };

/// NumPy's name for it, such as "int64".
std::string_view to_string(ValueType type);
std::size_t size_of(ValueType type);
constexpr bool is_real(ValueType type) { return type <= ValueType::float64; }

constexpr ValueType type_of(float /*number*/) { return ValueType::float32; }
constexpr ValueType type_of(double /*number*/) { return ValueType::float64; }
constexpr ValueType type_of(std::int8_t /*number*/) { return ValueType::int8; }
constexpr ValueType type_of(std::uint8_t /*number*/) { return ValueType::uint8; }
constexpr ValueType type_of(std::int32_t /*number*/) { return ValueType::int32; }
constexpr ValueType type_of(std::int64_t /*number*/) { return ValueType::int64; }
constexpr ValueType type_of(bool /*number*/) { return ValueType::boolean; }

/// Numbers of one type, which it owns or only views. Its copies share them.
class HostTensor {
 public:
  /// For each axis, the bytes from one index to the next. None stands for C order.
  using Strides = std::vector<std::ptrdiff_t>;

  HostTensor() = default;
  /// Takes the values over, in C order.
  template <class Number = float>
  HostTensor(std::vector<int> sizes, std::vector<Number> numbers) {
    const auto owned = std::make_shared<std::vector<Number>>(std::move(numbers));
    *this = view(std::move(sizes), std::span(*owned));
    owner_ = owned;
  }
  /// Its values are not set.
  static HostTensor empty(std::vector<int> shape, ValueType type = ValueType::float32);

  /// The caller's values, in C order, which must outlive the tensor.
  template <class Number, std::size_t extent>
  static HostTensor view(std::vector<int> shape, std::span<Number, extent> numbers) {
    HostTensor tensor = view(std::move(shape), type_of(Number{}), numbers.data());
    tensor.room_ = numbers.size_bytes();
    return tensor;
  }
  /// The same for any type and strides. The tensor and its copies keep `owner` alive.
  static HostTensor view(std::vector<int> shape, ValueType type, void* first, Strides strides = {},
                         std::shared_ptr<const void> owner = {});
  static HostTensor view(std::vector<int> shape, ValueType type, const void* first,
                         Strides strides = {}, std::shared_ptr<const void> owner = {});

  /// Throws an InputError unless they are of that type, in C order and in host memory.
  template <class Number>
  [[nodiscard]] std::span<const Number> values() const {
    return {reinterpret_cast<const Number*>(bytes_of(type_of(Number{})).data()), size()};
  }
  template <class Number>
  [[nodiscard]] std::span<Number> writable_values() const {
    return {reinterpret_cast<Number*>(writable_data()), values<Number>().size()};
  }
  /// Likewise, for whatever type it has.
  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_of(type); }

  /// Its values as that type, in C order and in host memory: itself if they are so already, and
  /// otherwise a copy. Throws an InputError if a type of whole numbers cannot hold one.
  [[nodiscard]] HostTensor as(ValueType wanted) const;
  /// A view of `count` indices of its first axis.
  [[nodiscard]] HostTensor rows(int first, int count) const;
  /// A view whose axis number n is this one's `axes[n]`.
  [[nodiscard]] HostTensor transposed(const std::vector<int>& axes) const;

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Strides strides() const;
  [[nodiscard]] bool is_in_c_order() const;
  /// Whether Session::run() was told to keep it there. as() then fetches it.
  [[nodiscard]] bool is_on_device() const { return kept_ != nullptr; }
  [[nodiscard]] bool is_writable() const { return writable_; }
  /// Where its first value lies. Throws an InputError if that is on a device, or if the shape has
  /// another number of values than the tensor was given.
  [[nodiscard]] const std::byte* data() const;
  /// Likewise, and if it is read-only.
  [[nodiscard]] std::byte* writable_data() const;

  /// For the library's own use.
  HostTensor(std::vector<int> sizes, ValueType numbers, std::shared_ptr<const KeptValues> kept);
  [[nodiscard]] const KeptValues* kept() const { return kept_.get(); }
  void check() const;

  std::vector<int> shape{0};
  ValueType type = ValueType::float32;

 private:
  [[nodiscard]] std::span<const std::byte> bytes_of(ValueType wanted) const;

  std::byte* first_ = nullptr;
  Strides strides_;
  std::vector<int> strided_shape_;  ///< The shape that `strides_` are for.
  std::size_t room_ = 0;            ///< The bytes of all its values.
  bool writable_ = false;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<const KeptValues> kept_;
};

using NamedTensors = std::map<std::string, HostTensor>;

/// One of a model's inputs or outputs, as its file has it.
struct TensorInfo {
  std::string name;
  std::vector<int> shape;  ///< For a batch of one, with 0 for a size that is still open.
  ValueType type = ValueType::float32;
  /// The axis that grows with the batch. With -1 there is none: all images share such an input, and
  /// such an output gains a first axis if there are several.
  int batch_axis = 0;
  /// In C order, the images of a batch take turns of so many values. With 0 each lies whole.
  int batch_run = 0;

  /// Of an output for so many images.
  [[nodiscard]] std::vector<int> shape_for(std::size_t images) const;
};

}  // namespace cnn
#pragma GCC visibility pop
