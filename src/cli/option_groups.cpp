#include "option_groups.hpp"

#include <fmt/format.h>

#include <charconv>

namespace cnn::cli {

CLI::Validator whole_number_from(int least) {
  const auto check = [least](std::string& text) {
    int value = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc() || stop != end || value < least) {
      return fmt::format("expected a whole number from {} up, found '{}'", least, text);
    }
    text = std::to_string(value);
    return std::string();
  };
  return {check, ""};
}

CLI::Validator not_empty() {
  return {
      [](const std::string& text) { return std::string(text.empty() ? "the value is empty" : ""); },
      ""};
}

CLI::Option* add_file(CLI::App& app, const char* name, std::filesystem::path& path,
                      const char* help) {
  const auto store = [&path](const std::string& text) { path = text; };
  return app.add_option_function<std::string>(name, store, help)
      ->type_name("FILE")
      ->check(not_empty());
}

CLI::Option* add_paths(CLI::App& app, const char* name, std::vector<std::filesystem::path>& paths,
                       const char* help) {
  const auto store = [&paths](const std::vector<std::string>& texts) {
    paths.assign(texts.begin(), texts.end());
  };
  return app.add_option_function<std::vector<std::string>>(name, store, help)
      ->type_name("PATH")
      ->check(not_empty());
}

void add_picture_options(CLI::App& app, Options& options) {
  add_file(app, "--preprocess", options.preprocess,
           "imagenet, unit, bytes, or a config file [the one beside the model]")
      ->type_name("WHICH");
  CLI::Option* resize = add_count(app, "--resize", options.resize,
                                  "A picture's shorter side to N, then crop the centre");
  const auto store_fill = [&](int level) { options.letterbox = static_cast<std::uint8_t>(level); };
  CLI::Option* stretch =
      app.add_flag("--stretch", options.stretch, "Fit a picture by changing its proportions")
          ->excludes(resize);
  app.add_option_function<int>("--letterbox", store_fill, "Fit the whole picture between grey bars")
      ->type_name("LEVEL")
      ->expected(0, 1)
      ->default_str(std::to_string(Preparation().fill))
      ->check(CLI::Range(0, 255).description(""))
      ->transform(whole_number_from(0))
      ->excludes(resize, stretch);
  const auto store_filter = [&](const std::string& name) {
    options.interpolation = parse_interpolation(name);
  };
  app.add_option_function<std::string>("--interpolation", store_filter,
                                       "bilinear, bicubic, lanczos or nearest")
      ->type_name("NAME");
  app.add_flag_callback(
      "--bgr", [&] { options.bgr = true; }, "The model takes blue first, as do --mean and --std");
  const auto store_floats = [&](const std::string& name) { options.floats = parse_floats(name); };
  app.add_option_function<std::string>(
         "--floats", store_floats,
         "What float images hold: prepared, unit (0..1) or bytes (0..255)")
      ->type_name("WHICH");
}

void add_network_options(CLI::App& app, Options& options) {
  add_file(app, "--weights", options.weights, "Raw float32 or .safetensors [the bundled model]");
  add_file(app, "--model", options.model,
           "An .onnx model, hf:NAME (in the wheel), or the JSON description of --weights");
  add_count(app, "--input-size", options.input_size, "Fix a model's open sizes [the images' own]")
      ->type_name("H,W")
      ->delimiter(',')
      ->expected(1, 2);
  app.add_option("--mean", options.mean, "Override the model's means, on the 0..1 scale")
      ->type_name("R,G,B")
      ->delimiter(',')
      ->check(not_empty());
  app.add_option("--std", options.deviation, "Override its standard deviations likewise")
      ->type_name("R,G,B")
      ->delimiter(',')
      ->check(not_empty());
  add_picture_options(app, options);
}

void add_named_network_options(CLI::App& app, Options& options) {
  add_network_options(app, options);
  add_file(app, "--classes", options.classes, "Class names, one a line");
}

void add_model_options(CLI::App& app, Options& options) {
  add_named_network_options(app, options);
  app.add_option("--scores", options.scores,
                 "The output with the class scores, if several could be")
      ->type_name("NAME")
      ->check(not_empty());
  const auto store = [&](const std::string& name) {
    options.head = name == "sigmoid" ? Head::sigmoid : Head::softmax;
  };
  app.add_option_function<std::string>("--head", store, "For logits [the model's own, or softmax]")
      ->type_name("")
      ->check(CLI::IsMember({"softmax", "sigmoid"}));
}

void add_image_options(CLI::App& app, DatasetOptions& dataset, const char* count_help) {
  const auto store_format = [&](const std::string& name) {
    dataset.format = name == "cifar" ? ImageFormat::cifar : ImageFormat::floats;
  };
  add_paths(app, "--images", dataset.images,
            "images.bin, CIFAR batches, arrays, pictures or folders");
  app.add_option_function<std::string>("--image-format", store_format,
                                       "For a file whose content does not tell")
      ->type_name("")
      ->check(CLI::IsMember({"floats", "cifar"}));
  add_count(app, "--count", dataset.count, count_help);
}

void add_trust_flag(CLI::App& app, DatasetOptions& dataset) {
  app.add_flag("--trust-labels", dataset.trust_labels,
               "Take the labels as read, whatever the predictions say");
}

void add_labels_option(CLI::App& app, DatasetOptions& dataset) {
  add_file(app, "--labels", dataset.labels, "labels.bin, an array, a list or a table")
      ->needs("--images");
  app.add_flag_callback(
         "--no-labels", [&] { dataset.labelled = false; }, "Look for no labels")
      ->excludes("--labels");
  add_trust_flag(app, dataset);
}

void add_labelled_image_options(CLI::App& app, DatasetOptions& dataset) {
  add_image_options(app, dataset, "Take only the first N images");
  add_labels_option(app, dataset);
}

void add_device_option(CLI::App& app, Options& options) {
  app.add_option("--device", options.session.device,
                 "Index, cpu, gpu, part of a name, a list or all [most capable]")
      ->type_name("WHICH");
}

CLI::Option* add_calibration_options(CLI::App& app, Options& options) {
  CLI::Option* images = add_paths(app, "--calibration", options.calibration,
                                  "Training images to find int8's ranges on");
  add_count(app, "--calibration-count", options.calibration_count, "At most so many [1000]")
      ->needs(images);
  app.add_flag("--all-int8", options.all_int8, "Keep every layer in int8, even those that it harms")
      ->needs(images);
  return images;
}

void add_plan_options(CLI::App& app, Options& options) {
  add_device_option(app, options);
  add_calibration_options(app, options);
  app.add_option("--algorithm", options.session.algorithm, "Use it for every layer that it can run")
      ->type_name("NAME");
}

void add_session_options(CLI::App& app, Options& options) {
  add_plan_options(app, options);
  const auto store = [&](const std::string& name) {
    options.session.precision = parse_precision(name);
  };
  app.add_option_function<std::string>("--precision", store, "One that `devices` lists [fp32]")
      ->type_name("NAME");
  add_count(app, "--batch", options.session.batch, "Images in a batch [chosen for the device]");
}

void add_kernel_option(CLI::App& app, Options& options) {
  add_file(app, "--kernel", options.session.kernel_file, "Your own 3x3 convolution, in OpenCL C")
      ->excludes("--algorithm");
}

void add_tuning_option(CLI::App& app, Options& options) {
  add_file(app, "--tuning", options.session.tuning_file, "A file from `tune --output`")
      ->check(CLI::Validator(CLI::ExistingFile).description(""));
}

void add_json_flag(CLI::App& app, Options& options) {
  app.add_flag("--json", options.json, "Print the results as JSON");
}

void add_force_flag(CLI::App& app, Options& options) {
  app.add_flag("--force", options.force, "Let an output replace a file of another kind");
}

CLI::Option* add_skip_flag(CLI::App& app, Options& options) {
  return app.add_flag("--skip-bad", options.dataset.skip_bad,
                      "List unreadable pictures, and go on without them");
}

void add_profile_flag(CLI::App& app, Options& options) {
  app.add_flag("--profile", options.session.profile, "Show the time and rate of each step");
}

void add_report_option(CLI::App& app, Options& options) {
  add_file(app, "--report", options.report, "Write the results as one HTML page");
}

}  // namespace cnn::cli
