#pragma once

#include <string>

#include "ops/base/sizes.hpp"
#include "ops/base/source.hpp"

// What the algorithms of the layers other than convolution share. Mirrors cl/layers/simple_layer.h.
namespace cnn {

/// Defines the task's tensors, with Sizes::of_shapes(), and its clamp.
Source simple_source(const Task& task);

/// Launches `kernel`, from the file of its name, with LAYER_PARAMETERS. Without `indices`, there
/// is one for each vector of the output.
Recipe simple_recipe(const Task& task, const std::string& kernel, const Source& source,
                     const PerBatch& indices = {});

/// The floats of each in turn, each padded with zeros to a multiple of `multiple`.
Constant float_constant(const std::vector<Parameters>& parts, std::size_t multiple = 1);

/// Defines CENTRED, and NORM_FACTOR, which is of the variance plus epsilon.
Source& define_norm(Source& source, const LayerNorm& norm);

/// The one way to run an `Operation`.
template <class Operation, class Base = Algorithm>
class OnlyWay : public Base {
 public:
  explicit OnlyWay(std::string_view name) : name_(name) {}

  [[nodiscard]] std::string_view name() const final { return name_; }

  [[nodiscard]] std::string obstacle(const Task& task) const final {
    if (task.operation<Operation>() != nullptr) return "";
    return "it runs only " + std::string(name_) + " layers";
  }

 private:
  std::string_view name_;
};

template <class Operation>
class SimpleLayer : public OnlyWay<Operation> {
 public:
  using Prepare = Recipe (*)(const Task&, const Operation&);

  SimpleLayer(std::string_view name, Prepare how) : OnlyWay<Operation>(name), prepare_(how) {}

  [[nodiscard]] Recipe prepare(const Task& task, const Settings& /*settings*/) const override {
    return prepare_(task, std::get<Operation>(task.layer.operation));
  }

 private:
  Prepare prepare_;
};

}  // namespace cnn
