#include "tensors.hpp"

#include <memory>
#include <vector>

#include "cnn/picture.hpp"

namespace cnn::python {
namespace {

ValueType type_named(const std::string& name) {
  for (const ValueType type :
       {ValueType::int8, ValueType::uint8, ValueType::int32, ValueType::boolean}) {
    if (name == to_string(type)) return type;
  }
  return name.starts_with("float") ? ValueType::float32 : ValueType::int64;
}

template <class Value>
auto owning_array(std::vector<Value> values, const std::vector<int>& shape) {
  auto held = std::make_unique<std::vector<Value>>(std::move(values));
  const nanobind::capsule owner(
      held.get(), [](void* vector) noexcept { delete static_cast<std::vector<Value>*>(vector); });
  const std::vector<std::size_t> sizes(shape.begin(), shape.end());
  return nanobind::ndarray<nanobind::numpy, Value>(held.release()->data(), sizes.size(),
                                                   sizes.data(), owner);
}

}  // namespace

NamedTensors to_tensors(const TypedArrays& arrays) {
  NamedTensors tensors;
  for (const auto& [name, typed] : arrays) {
    const auto& [array, type] = typed;
    tensors[name] = {{array.shape_ptr(), array.shape_ptr() + array.ndim()},
                     {array.data(), array.data() + array.size()},
                     type_named(type)};
  }
  return tensors;
}

nanobind::ndarray<nanobind::numpy, float> to_array(HostTensor tensor) {
  return owning_array(std::move(tensor.values), tensor.shape);
}

nanobind::ndarray<nanobind::numpy, std::uint8_t> prepare_array(
    const Model& model, const DenseArray<std::uint8_t, nanobind::ndim<3>>& pixels) {
  const auto size = [&](std::size_t axis) { return static_cast<int>(pixels.shape(axis)); };
  Picture picture{{size(2), size(0), size(1)}, {pixels.data(), pixels.data() + pixels.size()}};
  const Shape input = model.input_shape();
  const Extent if_open = model.preparation().resize.value_or(Extent{size(0), size(1)});
  const int height = input.height > 0 ? input.height : if_open.height;
  const int width = input.width > 0 ? input.width : if_open.width;
  return owning_array(prepared(std::move(picture), {height, width}, model.preparation()).pixels,
                      {height, width, size(2)});
}

}  // namespace cnn::python
