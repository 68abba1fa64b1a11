#pragma once

#include <algorithm>
#include <exception>
#include <filesystem>
#include <list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cnn/model.hpp"
#include "cnn/tensor_files.hpp"
#include "cnn/tiles.hpp"
#include "commands/drawings.hpp"
#include "options.hpp"
#include "output/json.hpp"

namespace cnn::cli {

/// Those that it had to make go again if nothing was written to them.
class OutputFolders {
 public:
  OutputFolders() = default;
  OutputFolders(const OutputFolders&) = delete;
  OutputFolders& operator=(const OutputFolders&) = delete;
  ~OutputFolders();

  void make(const std::filesystem::path& path);

 private:
  std::vector<std::filesystem::path> made_;
};

/// Those of --only, with the inner tensors of --layer; without --only, all.
std::vector<TensorInfo> chosen_outputs(std::vector<TensorInfo> outputs, const Options& options);
/// For each of those that --png draws. Throws an InputError if it would draw none.
std::map<std::string, Drawings> drawings_of(const Model& model, std::span<const TensorInfo> outputs,
                                            const Options& options);
/// Throws an InputError if a file may not be written.
void check_run_outputs(std::span<const PlannedOutput> planned, const Options& options,
                       const Model& model, const std::vector<std::filesystem::path>& also_read);
/// Whether an output's length depends on the data, so that images run one by one.
bool has_varying_output(const Tiling& tiling);
/// Writes one image's result, and returns its entry in the summary's `outputs`.
Json save_result(const std::filesystem::path& file, const std::string& name,
                 const HostTensor& result, bool raw);

/// The files that `run` writes, one for each output, a few images at a time.
class RunOutputs {
 public:
  /// Makes the folder, and throws an InputError if a file in it may not be written. Without
  /// --output there are none.
  RunOutputs(const Options& options, const Tiling& tiling, std::size_t images,
             const std::vector<std::filesystem::path>& also_read);

  /// Takes the results for the next `count` images. Each array appears with the last of them.
  void add(const NamedTensors& results, std::size_t count);
  /// Throws if an output could not be drawn, which has cost none of the arrays.
  [[nodiscard]] Json finish() const;

 private:
  struct Output {
    TensorInfo info;
    std::filesystem::path stem;
    std::filesystem::path array;
    std::optional<TensorWriter> writer;
    Json saved = Json::array();  ///< The entries of one whose length varies.

    [[nodiscard]] bool varies() const { return std::ranges::count(info.shape, 0) > 0; }
    /// One whose length varies has a file for each of several images.
    [[nodiscard]] std::filesystem::path array_of(std::size_t image, std::size_t images) const;
    [[nodiscard]] std::filesystem::path picture(std::size_t image) const;
  };

  void draw(const Output& output, const HostTensor& tensor);

  bool raw_;
  std::size_t images_;
  std::size_t done_ = 0;
  OutputFolders folders_;
  std::list<Output> outputs_;
  std::map<std::string, Drawings> drawings_;
  std::exception_ptr drawing_failure_;
};

}  // namespace cnn::cli
