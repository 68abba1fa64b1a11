#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "cnn/error.hpp"
#include "cnn/session.hpp"
#include "cnn/tiles.hpp"
#include "commands/run_outputs.hpp"
#include "options.hpp"
#include "output/json.hpp"

namespace cnn::cli {

/// `run --each`: pictures of any sizes, each with result files of its own.
class EachPicture {
 public:
  /// `first` is for any one of the pictures. Throws an InputError if a file may not be written.
  EachPicture(const Options& options, Model model, const Tiling& first,
              std::vector<std::filesystem::path> pictures);

  /// Reads, runs and writes a few pictures at a time, and tells `on_tile` of each tile. Returns the
  /// summary's `results` and `unreadable`.
  Json run(Session& session, const Progress& on_tile) const;

 private:
  struct Opened;

  [[nodiscard]] Opened open(std::size_t picture) const;
  /// The summary's entry for it, which has an `error` if it is to be skipped.
  [[nodiscard]] Json process(std::size_t picture, const Opened& opened, Session& session,
                             const Progress& on_tile) const;
  [[nodiscard]] Json write(std::size_t picture, const Tiling& tiling,
                           const NamedTensors& results) const;
  /// Throws the error, unless it is the picture's own and --skip-bad is given.
  [[nodiscard]] Json skipped(std::size_t picture, const InputError& error) const;
  [[nodiscard]] std::filesystem::path file_for(std::size_t picture, const std::string& output,
                                               const char* extension) const;

  const Options* options_;
  Model model_;
  std::vector<std::filesystem::path> pictures_;
  std::vector<std::filesystem::path> stems_;     ///< Of each picture's files.
  std::map<std::string, std::string> suffixes_;  ///< What each output adds to that.
  std::map<std::string, Drawings> drawings_;
  OutputFolders folders_;
};

}  // namespace cnn::cli
