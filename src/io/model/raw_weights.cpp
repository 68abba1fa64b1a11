#include "io/model/raw_weights.hpp"

#include "core/fail.hpp"
#include "io/file/foreign_files.hpp"
#include "io/model/tensors.hpp"

namespace cnn {

void read_raw_weights(const InputFile& file, Graph& graph) {
  const std::vector<NamedTensor> tensors = tensors_of(graph);
  std::size_t expected = 0;
  for (const NamedTensor& tensor : tensors) expected += tensor.size() * sizeof(float);
  if (file.size() != expected) {
    refuse_foreign_model(file);
    fail("{}: expected {} bytes of float32 weights for this network, found {}", file.name(),
         expected, file.size());
  }
  std::size_t offset = 0;
  for (const NamedTensor& tensor : tensors) {
    *tensor.values = share(file.values<float>(offset, tensor.size()));
    offset += tensor.size() * sizeof(float);
  }
}

void write_raw_weights(OutputFile& file, Graph graph) {
  for (const NamedTensor& tensor : tensors_of(graph)) file.write_values(**tensor.values);
}

}  // namespace cnn
