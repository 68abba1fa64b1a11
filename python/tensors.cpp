#include "tensors.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "cnn/error.hpp"
#include "cnn/picture.hpp"
#include "process.hpp"

namespace cnn::python {
namespace {

struct ArrayType {
  ValueType type;
  nb::dlpack::dtype_code code;

  [[nodiscard]] nb::dlpack::dtype dtype() const {
    return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
  }
};

using Code = nb::dlpack::dtype_code;
constexpr std::array array_types{
    ArrayType{ValueType::float32, Code::Float},   ArrayType{ValueType::float16, Code::Float},
    ArrayType{ValueType::bfloat16, Code::Bfloat}, ArrayType{ValueType::float64, Code::Float},
    ArrayType{ValueType::int8, Code::Int},        ArrayType{ValueType::uint8, Code::UInt},
    ArrayType{ValueType::int32, Code::Int},       ArrayType{ValueType::int64, Code::Int},
    ArrayType{ValueType::boolean, Code::Bool}};

template <class Array>
HostTensor view_of(const Array& array) {
  const auto known = std::ranges::find(array_types, array.dtype(), &ArrayType::dtype);
  if (known == array_types.end()) throw nb::type_error("the engine has no such type of number");
  std::vector<int> shape;
  HostTensor::Strides strides;
  for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
    if (!std::in_range<int>(array.shape(axis))) throw InputError("an axis of an array is too long");
    shape.push_back(static_cast<int>(array.shape(axis)));
    strides.push_back(array.stride(axis) * static_cast<std::ptrdiff_t>(size_of(known->type)));
  }
  return HostTensor::view(shape, known->type, array.data(), strides,
                          std::make_shared<Array>(array));
}

/// A tensor may hold what a driver lent, which a forked process cannot give back.
struct HeldTensor {
  explicit HeldTensor(HostTensor own) : tensor(std::make_unique<HostTensor>(std::move(own))) {}
  HeldTensor(HeldTensor&&) = default;
  ~HeldTensor() {
    if (!owns_opencl()) std::ignore = tensor.release();
  }

  std::unique_ptr<HostTensor> tensor;
};

}  // namespace

ValueType type_named(std::string_view name) {
  for (const ArrayType& known : array_types) {
    if (to_string(known.type) == name) return known.type;
  }
  throw InputError("the engine has no numbers of the type " + std::string(name));
}

HostTensor to_view(nb::handle array, bool to_write) {
  if (nb::isinstance<HeldTensor>(array)) return *nb::cast<const HeldTensor&>(array).tensor;
  if (nb::ndarray<nb::device::cpu> writable; to_write && nb::try_cast(array, writable, false))
    return view_of(writable);
  if (nb::ndarray<nb::ro, nb::device::cpu> readable; nb::try_cast(array, readable, false))
    return view_of(readable);
  throw nb::type_error("expected an array in host memory");
}

nb::object to_python(const HostTensor& tensor) {
  if (tensor.is_on_device()) return nb::cast(HeldTensor(tensor));
  auto held = std::make_unique<HeldTensor>(tensor);
  const nb::capsule owner(held.get(),
                          [](void* own) noexcept { delete static_cast<HeldTensor*>(own); });
  std::ignore = held.release();
  const std::vector<std::size_t> sizes(tensor.shape.begin(), tensor.shape.end());
  const auto known = std::ranges::find(array_types, tensor.type, &ArrayType::type);
  return nb::ndarray<nb::numpy>(tensor.writable_data(), sizes.size(), sizes.data(), owner, nullptr,
                                known->dtype())
      .cast();
}

void bind_tensors(nb::module_& module) {
  nb::class_<HeldTensor>(module, "KeptTensor")
      .def_prop_ro("shape", [](const HeldTensor& held) { return held.tensor->shape; })
      .def_prop_ro("type", [](const HeldTensor& held) { return to_string(held.tensor->type); })
      .def("fetch", [](const HeldTensor& held) {
        require_opencl();
        const HostTensor fetched = [&] {
          const nb::gil_scoped_release released;
          return held.tensor->as(held.tensor->type);
        }();
        return to_python(fetched);
      });
}

nb::object prepare_array(const Model& model, const DenseArray<std::uint8_t, nb::ndim<3>>& pixels) {
  const auto size = [&](std::size_t axis) { return static_cast<int>(pixels.shape(axis)); };
  Picture picture{{size(2), size(0), size(1)}, {pixels.data(), pixels.data() + pixels.size()}};
  const Shape input = model.input_shape();
  const Extent if_open = model.preparation().size_for({size(0), size(1)});
  const int height = input.height > 0 ? input.height : if_open.height;
  const int width = input.width > 0 ? input.width : if_open.width;
  return to_python({{height, width, size(2)},
                    prepared(std::move(picture), {height, width}, model.preparation()).pixels});
}

}  // namespace cnn::python
