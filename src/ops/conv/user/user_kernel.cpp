#include "ops/conv/user/user_kernel.hpp"

#include <cstring>
#include <filesystem>

#include "ops/base/algorithms.hpp"

namespace cnn {
namespace {

class UserKernel final : public Algorithm {
 public:
  explicit UserKernel(KernelFile file)
      : file_(std::make_shared<const KernelFile>(std::move(file))),
        name_(std::filesystem::path(file_->name()).filename().string()) {}

 private:
  std::string_view name() const override { return name_; }

  std::string obstacle(const Task& task) const override {
    if (task.input().element != Element::f32) return "it runs only in fp32";
    const Convolution* convolution = task.convolution();
    const bool is_plain = convolution != nullptr && convolution->window == same_3x3 &&
                          convolution->groups == 1 && !convolution->pooled &&
                          convolution->prologue.empty() && convolution->epilogue.empty();
    return is_plain && task.layer.clamp == relu
               ? ""
               : "it runs only 3x3 convolutions of stride 1 and padding 1 that a ReLU follows";
  }

  std::vector<Layout> reads(const Task& /*task*/, int /*input*/) const override { return {planar}; }
  std::vector<Layout> writes(const Task& /*task*/) const override { return {planar}; }

  /// It may be Winograd's.
  double error_growth() const override { return gpu_winograd().error_growth(); }

  static Constant unpacked(const Parameters& values) {
    return {values->size() * sizeof(float), [values](std::span<std::byte> data) {
              std::memcpy(data.data(), values->data(), data.size());
            }};
  }

  Recipe prepare(const Task& task, const Settings& /*settings*/) const override {
    const auto [inputs, height, width] = task.input().shape;
    const Variables macros{{"INPUTS", inputs},
                           {"OUTPUTS", task.output.shape.channels},
                           {"HEIGHT", height},
                           {"WIDTH", width}};
    const auto variables = [macros](std::size_t images) {
      Variables all = macros;
      all["IMAGES"] = static_cast<std::int64_t>(images);
      return all;
    };
    Recipe recipe{.source = file_->source(macros), .users_file = file_->name()};
    std::vector<Argument> arguments{
        argument::Input{}, recipe.add(unpacked(task.convolution()->weights)),
        recipe.add(unpacked(task.convolution()->bias)), argument::Output{}};
    if (const std::optional<std::size_t> floats = file_->scratch(variables(task.batch())))
      arguments.emplace_back(recipe.add_scratch(*floats * sizeof(float)));
    arguments.emplace_back(argument::ImageCount{});
    for (const KernelFile::Call& call : file_->calls()) {
      const auto sizes = [=, file = file_,
                          largest = task.device.largest_work_group](std::size_t images) {
        return file->sizes(call, variables(images), largest);
      };
      sizes(task.batch());  // So that a faulty formula is refused before anything is built.
      recipe.launches.push_back({.kernel = call.kernel, .arguments = arguments, .sizes = sizes});
    }
    return recipe;
  }

  std::shared_ptr<const KernelFile> file_;
  std::string name_;
};

}  // namespace

std::shared_ptr<const Algorithm> user_kernel(KernelFile file) {
  return std::make_shared<const UserKernel>(std::move(file));
}

}  // namespace cnn
