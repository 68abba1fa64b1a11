#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cnn/benchmark.hpp"
#include "cnn/dataset.hpp"
#include "cnn/detections.hpp"
#include "cnn/preparation.hpp"
#include "cnn/session.hpp"
#include "cnn/tensor_files.hpp"
#include "cnn/tune.hpp"
#include "cnn/weight_type.hpp"

namespace cnn::cli {

/// Everything that the command line can say. Each command takes a part of it.
struct Options {
  std::filesystem::path weights;
  std::filesystem::path model;
  std::filesystem::path classes;
  std::vector<double> mean;
  std::vector<double> deviation;
  std::vector<int> input_size;
  std::string scores;
  std::optional<Head> head;

  std::filesystem::path preprocess;
  bool stretch = false;
  std::optional<int> resize;
  std::optional<std::uint8_t> letterbox;  ///< The grey of its bars.
  std::optional<Interpolation> interpolation;
  bool bgr = false;
  std::optional<Floats> floats;

  DatasetOptions dataset;
  SessionOptions session;
  std::vector<std::filesystem::path> calibration;
  std::size_t calibration_count = 1000;
  bool all_int8 = false;  ///< Calibration keeps no layer in floats.

  std::filesystem::path output;
  std::filesystem::path logits;
  std::filesystem::path expect;
  std::filesystem::path report;
  std::filesystem::path trace;
  bool force = false;  ///< An output may replace a file of another kind.
  std::optional<int> top;
  bool per_class = false;
  bool all_paths = false;  ///< verify tries the device on layers of its own, and not a model.
  bool json = false;

  // For run.
  std::vector<std::string> arrays;
  std::filesystem::path output_folder;
  std::optional<Drawing> drawing;
  std::vector<float> png_scale;  ///< The values of black and white.
  std::vector<std::string> layers;
  std::vector<std::string> only;
  bool raw = false;
  std::filesystem::path dumps_folder;
  bool each = false;  ///< One result for each picture, named after it.
  std::optional<int> tile;

  // For detect.
  DetectOptions detection;
  std::filesystem::path drawings_folder;

  // For bench.
  std::vector<int> batches{0};
  std::vector<Precision> precisions{Precision::fp32};
  int repeats = BenchmarkOptions().repeats;

  // For plan.
  std::filesystem::path source_folder;

  // For tune.
  TuneOptions tuning;

  // For compare.
  std::vector<std::filesystem::path> saved_results;

  // For filter.
  std::filesystem::path picture;
  std::string kernel = "edge";

  // For convert.
  std::filesystem::path labels_output;
  WeightType weight_type = WeightType::float32;
};

}  // namespace cnn::cli
