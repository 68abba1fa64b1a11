#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cnn/output_file.hpp"
#include "cnn/picture.hpp"
#include "cnn/tensor.hpp"

#pragma GCC visibility push(default)
namespace cnn {

class Model;

/// Reads a .npy array, which keeps its type.
HostTensor load_tensor(const std::filesystem::path& path);
/// Writes a .npy array of the tensor's type.
void save_tensor(const std::filesystem::path& path, const HostTensor& tensor);

/// A .npy array, of which only the rows that are asked for are read.
class TensorReader {
 public:
  explicit TensorReader(const std::filesystem::path& path);

  [[nodiscard]] const std::vector<int>& shape() const { return shape_; }
  [[nodiscard]] ValueType type() const { return type_; }
  /// Along its first axis.
  [[nodiscard]] HostTensor rows(std::size_t first, std::size_t count) const;
  [[nodiscard]] HostTensor all() const;

 private:
  struct [[gnu::visibility("hidden")]] Source;
  std::shared_ptr<const Source> source_;
  ValueType type_;
  std::vector<int> shape_;
};

/// Writes one of a model's outputs for many images, from the results of a few at a time. The file
/// appears with the last.
class TensorWriter {
 public:
  /// It is a .npy array, or with `raw` bare float32 values.
  TensorWriter(const std::filesystem::path& path, const TensorInfo& output, std::size_t images,
               bool raw = false);

  void add(const HostTensor& part);

 private:
  OutputFile file_;
  ValueType type_;
  std::size_t images_;
  std::size_t image_values_;
  std::size_t run_values_;
  std::size_t done_ = 0;
};

enum class Drawing {
  automatic,  ///< A picture for floats of 1 or 3 channels and integers of 3, and otherwise a mask.
  picture,    ///< Grey or RGB.
  mask,       ///< A colour for each pixel's class, and black for class 0.
};

/// How a tensor's values stand for colours.
struct PictureScale {
  std::vector<float> black{0};  ///< One value, or one for each of the tensor's channels.
  std::vector<float> white{1};
  bool bgr = false;  ///< Blue is first.
  /// Otherwise floats that plainly lie on another scale are refused, and integers lie on 0..255.
  bool certain = false;

  /// Whether it has a black and a white for each channel of a drawable tensor of this shape.
  [[nodiscard]] bool suits(const std::vector<int>& shape) const;
};

/// The scale of an output that the model's last layers keep within 0..1, -1..1 or 0..255.
std::optional<PictureScale> bounded_scale(const Model& model, const std::string& output);
/// The scale on which the model takes its pictures.
PictureScale input_scale(const Model& model);

/// Whether draw() takes a tensor of this shape: [n, y, x], [n, channel, y, x] or [n, y, x, 1 or 3].
bool is_drawable(const std::vector<int>& shape, Drawing drawing = Drawing::automatic);
bool is_drawn_as_picture(const std::vector<int>& shape, ValueType type, Drawing drawing);
/// A picture for each image of the tensor. A mask of one channel of floats is cut in the middle of
/// a certain scale. Without one, probabilities are cut at 0.5 and logits at 0.
std::vector<Picture> draw(const HostTensor& tensor, Drawing drawing = Drawing::automatic,
                          const PictureScale& scale = {});
/// Writes the same as PNG files, a row at a time. It takes a path for each image.
void save_drawings(std::span<const std::filesystem::path> paths, const HostTensor& tensor,
                   Drawing drawing = Drawing::automatic, const PictureScale& scale = {});

}  // namespace cnn
#pragma GCC visibility pop
