#pragma once

#include <exception>
#include <filesystem>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "cnn/model.hpp"
#include "cnn/tensor_files.hpp"
#include "commands/drawings.hpp"
#include "options.hpp"
#include "output/json.hpp"

namespace cnn::cli {

/// The files that `run` writes, a few images at a time.
class RunOutputs {
 public:
  /// Makes the folder, and throws an InputError if a file in it may not be written. Without
  /// --output there are none.
  RunOutputs(const Options& options, const Model& model, std::size_t images,
             const std::vector<std::filesystem::path>& also_read);

  [[nodiscard]] std::vector<std::string> names() const;
  /// Takes the results for the next `count` images. Each array appears with the last of them.
  void add(const NamedTensors& results, std::size_t count);
  /// Throws if an output could not be drawn, which has cost none of the arrays.
  [[nodiscard]] Json finish() const;

 private:
  /// One that it had to make goes again if nothing was written to it.
  class Folder {
   public:
    explicit Folder(const std::filesystem::path& path);
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder();

   private:
    std::filesystem::path made_;
  };

  struct Output {
    TensorInfo info;
    std::filesystem::path stem;
    std::filesystem::path array;
    std::optional<Drawings> drawings;
    std::optional<TensorWriter> writer;

    [[nodiscard]] std::filesystem::path picture(std::size_t image) const;
  };

  void draw(const Output& output, const HostTensor& tensor);

  bool raw_;
  std::size_t images_;
  std::size_t done_ = 0;
  std::optional<Folder> folder_;
  std::list<Output> outputs_;
  std::exception_ptr drawing_failure_;
};

}  // namespace cnn::cli
