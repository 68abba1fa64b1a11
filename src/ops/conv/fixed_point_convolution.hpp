#pragma once

#include <cstdint>

#include "ops/conv/convolution.hpp"

namespace cnn {

/// Convolution as conv::FixedPoint defines it, with another algorithm doing the products. The
/// caller's own integers are part of it, so it is not in the list of algorithms. The layer's
/// weights are whole numbers, less their zero point.
///
/// Those take 9 bits. An int8 algorithm is given each stored weight less 128, and what that leaves
/// out is the same for every output channel: a multiple of the sum of the window's inputs.
class FixedPointConvolution final : public Algorithm {
 public:
  FixedPointConvolution(const Algorithm& products, int filter_zero, ExactScaling scaling)
      : products_(&products), filter_zero_(filter_zero), scaling_(std::move(scaling)) {}

  /// The most products that an int32 sum is sure to hold.
  static constexpr int longest_sum = INT32_MAX / (255 * 255);

  /// Products with weights of 16 bits, for any convolution.
  static const Algorithm& wide_products();

  [[nodiscard]] std::string_view name() const override { return products_->name(); }
  [[nodiscard]] std::string obstacle(const Task& task) const override;
  [[nodiscard]] Recipe prepare(const Task& task, const Settings& settings) const override;
  [[nodiscard]] const ExactScaling* exact_scaling() const override { return &scaling_; }

  [[nodiscard]] std::vector<Layout> reads(const Task& task, int input) const override {
    return products_->reads(task, input);
  }
  [[nodiscard]] std::vector<Layout> writes(const Task& task) const override {
    return products_->writes(task);
  }
  [[nodiscard]] Settings guess(const Task& task) const override { return products_->guess(task); }
  [[nodiscard]] SearchSpace search_space(const Task& task) const override {
    return products_->search_space(task);
  }
  [[nodiscard]] bool allows(const Task& task, const Settings& settings) const override {
    return products_->allows(task, settings);
  }

 private:
  /// What is taken off each weight before the products.
  [[nodiscard]] int window_weight() const;

  const Algorithm* products_;
  int filter_zero_;
  ExactScaling scaling_;
};

}  // namespace cnn
