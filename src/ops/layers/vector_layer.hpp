#pragma once

#include <string_view>

#include "ops/layers/simple_layer.hpp"

// The layers that make each vector of their output alone.
// Mirrors cl/layers/each_vector.cl.
namespace cnn {

struct VectorCode {
  Source source;
  std::string_view file;  ///< It defines result_at().
  Constant parameters = filled_with(chunk_bytes, 0);
};

class VectorAlgorithm : public Algorithm {
 public:
  [[nodiscard]] virtual VectorCode code_of(const Task& task) const = 0;
  [[nodiscard]] std::vector<Layout> reads(const Task& task, int input) const override;
  [[nodiscard]] std::vector<Layout> writes(const Task& task) const final;
  [[nodiscard]] bool reads_any_part() const final { return true; }
  [[nodiscard]] Recipe prepare(const Task& task, const Settings& settings) const final;
  [[nodiscard]] std::optional<ChainLink> as_link(const Task& task,
                                                 const Settings& /*settings*/) const final {
    return ChainLink::of_items(vectors_of(task.device, task.output)(task.batch()));
  }
};

template <class Operation>
class VectorLayer : public OnlyWay<Operation, VectorAlgorithm> {
 public:
  using Write = VectorCode (*)(const Task&, const Operation&);

  VectorLayer(std::string_view name, Write how)
      : OnlyWay<Operation, VectorAlgorithm>(name), write_(how) {}

  [[nodiscard]] VectorCode code_of(const Task& task) const final {
    return write_(task, std::get<Operation>(task.layer.operation));
  }

 private:
  Write write_;
};

}  // namespace cnn
