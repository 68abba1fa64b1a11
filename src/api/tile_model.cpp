#include "api/tile_model.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "graph/model_data.hpp"
#include "io/model/open_sizes.hpp"

namespace cnn {

ResizableModel::ResizableModel(const Model& model, const NamedTensors& inputs,
                               const std::set<std::string>& only)
    : model_(&model), inputs_(&inputs), only_(&only) {
  for (const GraphInput& input : model.data().graph.inputs) {
    if (!inputs.contains(input.name)) fail("the input '{}' is missing", input.name);
    Dims& dims = dims_.emplace_back(inputs.at(input.name).shape);
    if (dims.size() != input.dims.size())
      fail("the input '{}' must have {} axes, not {}", input.name, input.dims.size(), dims.size());
    if (input.batched) dims.front() = 1;
    const int rows = static_cast<int>(dims.size()) - (input.channels_last ? 3 : 2);
    const Extent own = rows < 0 ? Extent{} : Extent{dims[rows], dims[rows + 1]};
    if (dims_.size() == 1) {
      if (rows < 1 || own.height < 1 || own.width < 1)
        fail("the input '{}' is [{}], and no picture", input.name, fmt::join(dims, ", "));
      picture = own;
    }
    if (own == picture) {
      pictures[input.name] = rows;
    } else if (dims.size() > 3 && own.area() > 1) {
      fail(
          "the input '{}' has another height and width than the first, so it cannot be cut "
          "along with it",
          input.name);
    }
  }
}

std::optional<Graph> ResizableModel::graph_if_taken(Extent size) const try {
  const ModelData& data = model_->data();
  return wanted_part(data.is_open() ? data.graph_for(dims_at(size), data.inner_outputs)
                                    : data.graph);
} catch (const InputError&) {
  return std::nullopt;
}

Model ResizableModel::model_at(Extent size) const {
  static constexpr double any_value = 0;
  NamedTensors outlines = *inputs_;
  for (const auto& [name, rows] : pictures) {
    std::vector<int> shape = outlines[name].shape;
    shape[rows] = size.height;
    shape[rows + 1] = size.width;
    outlines[name] = HostTensor::view(shape, outlines[name].type, &any_value,
                                      HostTensor::Strides(shape.size(), 0));
  }
  return model_->sized_for(outlines);
}

Extent ResizableModel::taken_from(Extent size) const {
  for (const MapAxis axis : {MapAxis::rows, MapAxis::columns}) {
    if (fixed_length(axis) > 0) along(axis, size) = fixed_length(axis);
  }
  if (!model_->has_open_sizes()) return size;
  const Dims dims = padded_dims(model_->data(), dims_at(size)).front();
  const int rows = pictures.at(model_->data().graph.inputs.front().name);
  return {dims[rows], dims[rows + 1]};
}

Graph ResizableModel::wanted_part(Graph graph) const {
  std::erase_if(graph.outputs, [&](const GraphOutput& output) {
    return !only_->empty() && !only_->contains(output.name);
  });
  return graph.pruned();
}

std::vector<Dims> ResizableModel::dims_at(Extent size) const {
  std::vector<Dims> dims = dims_;
  for (auto own = dims.begin(); const GraphInput& input : model_->data().graph.inputs) {
    if (const auto rows = pictures.find(input.name); rows != pictures.end()) {
      (*own)[rows->second] = size.height;
      (*own)[rows->second + 1] = size.width;
    }
    ++own;
  }
  return dims;
}

}  // namespace cnn
