#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "cnn/box_labels.hpp"
#include "cnn/detections.hpp"
#include "cnn/model.hpp"
#include "cnn/session.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// Whether its head can be read with no option. While a size is open, that is not known, and it is
/// false.
bool is_detector(const Model& model);

/// What Session::detect() runs: a model with its head read, and with decoding and suppression
/// appended to its layers. The device is set up at the first call. Threads may share it.
class Detector {
 public:
  /// Throws an InputError if the head is none that it knows, or could be read in two ways.
  explicit Detector(const Model& model, const DetectOptions& options = {},
                    const SessionOptions& session = {});
  Detector(Detector&&) noexcept;
  Detector& operator=(Detector&&) noexcept;
  ~Detector();

  /// Takes picture files and folders of them. Reading overlaps with running.
  Detections detect(const std::vector<std::filesystem::path>& pictures);
  /// Takes upright pictures of bytes, each [y][x][channel] and of any size.
  Detections detect(std::span<const HostTensor> pictures);

  /// The model as it was given, with its library's preparation where nothing else said.
  [[nodiscard]] const Model& model() const;
  [[nodiscard]] const DetectorClasses& classes() const;
  [[nodiscard]] const DetectOptions& stated_options() const;
  /// The same with all filled in that applies to the head.
  [[nodiscard]] const DetectOptions& options() const;
  /// The session that runs it, for its device and its steps.
  [[nodiscard]] const Session& session() const;
  /// The pictures that the times of those steps are for.
  [[nodiscard]] std::size_t images_in_last_run() const;

 private:
  struct [[gnu::visibility("hidden")]] State;
  std::unique_ptr<State> state_;
};

}  // namespace cnn
#pragma GCC visibility pop
