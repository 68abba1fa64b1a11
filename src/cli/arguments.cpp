#include "arguments.hpp"

#include <fmt/ranges.h>

#include <set>

#include "cnn/error.hpp"
#include "option_groups.hpp"
#include "spelling.hpp"

namespace cnn::cli {
namespace {

constexpr const char* examples = R"(Examples:
  cnn_cifar                                   the bundled model on the bundled sample
  cnn_cifar --images cat.jpg                  the top classes of a picture
  cnn_cifar --images test_batch.bin --device gpu --output answers.csv
  cnn_cifar --weights network.bin --images images.bin --labels labels.bin --expect answer.txt
  cnn_cifar --images photos/ --per-class --report report.html
  cnn_cifar --model resnet.onnx --preprocess imagenet --images photos/
  cnn_cifar detect --model yolo11n.onnx --images photos/ --draw boxes/
  cnn_cifar detect --model yolo11n.onnx --images val2017/ --labels instances_val2017.json
  cnn_cifar run --model unet.onnx --images street.jpg --preprocess unit --output masks/ --png
  cnn_cifar run --model upscaler.onnx --images photos/ --preprocess unit --each --tile 512 --output big/ --png
  cnn_cifar run --weights network.bin --images images.bin --count 1 --expect my_dumps/
  cnn_cifar bench --kernel my_convolution.cl
  cnn_cifar bench --device all --batch 1,30,256
  cnn_cifar tune --precision int8 --seconds 120
  cnn_cifar convert --images test_batch.bin --output images.bin --labels-output labels.bin

Exit status: 0 success, 1 a failed --expect or verify, 2 bad usage or input, 3 a device failure.)";

void define_classify(CLI::App& app, Options& options) {
  add_model_options(app, options);
  add_labelled_image_options(app, options.dataset);
  add_skip_flag(app, options);
  add_session_options(app, options);
  add_tuning_option(app, options);
  add_kernel_option(app, options);
  add_file(app, "--output", options.output, "Write predictions: .csv, .json or as answer.txt");
  add_file(app, "--logits", options.logits, "Write the values that enter softmax, as .npy");
  add_file(app, "--expect", options.expect, "Compare with an answer file");
  add_count(app, "--top", options.top,
            "The k of top-k accuracy [5], and classes for a picture [3]");
  app.add_flag("--per-class", options.per_class, "Show precision, recall and the confusion matrix");
  add_file(app, "--trace", options.trace,
           "Write a timeline of transfers and kernels, for Perfetto");
  add_report_option(app, options);
  add_profile_flag(app, options);
  add_json_flag(app, options);
  add_force_flag(app, options);
}

void add_box_options(CLI::App& app, DetectOptions& detection) {
  const auto store_head = [&](const std::string& name) {
    detection.head = parse_detector_head(name);
  };
  app.add_option_function<std::string>(
         "--head", store_head, "yolov5, yolov8, yolox, yolox-decoded, detr, rt-detr or final")
      ->type_name("NAME");
  const auto store_format = [&](const std::string& name) {
    detection.boxes = parse_box_format(name);
  };
  app.add_option_function<std::string>("--boxes", store_format,
                                       "The model's: xyxy, yxyx, xywh or cxcywh; add n for 0..1")
      ->type_name("FORMAT");
  app.add_option("--min-score,--conf", detection.min_score,
                 "Keep the boxes above it [the model's library's]")
      ->type_name("0..1")
      ->check(not_empty());
  app.add_option("--iou", detection.iou, "Suppress boxes that overlap more [likewise]")
      ->type_name("0..1")
      ->check(not_empty());
  add_count(app, "--max-boxes", detection.max_boxes, "The most for a picture [likewise]");
}

void define_detect(CLI::App& app, Options& options) {
  add_named_network_options(app, options);
  app.remove_option(app.get_option("--floats"));
  app.get_option("--model")->required()->description(
      "An .onnx detector, or hf:NAME (in the wheel)");
  add_paths(app, "--images", options.dataset.images, "Pictures or folders")->required();
  add_count(app, "--count", options.dataset.count, "Take only the first N pictures");
  add_file(app, "--labels", options.dataset.labels, "COCO's JSON, or YOLO's folder or data.yaml")
      ->type_name("PATH");
  add_trust_flag(app, options.dataset);
  add_skip_flag(app, options);
  add_box_options(app, options.detection);
  add_session_options(app, options);
  add_tuning_option(app, options);
  add_file(app, "--output", options.output, "Write the boxes in COCO's results format, as .json");
  add_file(app, "--draw", options.drawings_folder, "Draw each picture with its boxes into it")
      ->type_name("DIR");
  add_report_option(app, options);
  add_profile_flag(app, options);
  add_json_flag(app, options);
  add_force_flag(app, options);
}

void define_run(CLI::App& app, Options& options) {
  add_network_options(app, options);
  add_image_options(app, options.dataset, "Take only the first N images");
  app.add_option("--input", options.arrays, "A .npy tensor for each input, in its own layout")
      ->type_name("[NAME=]FILE")
      ->check(not_empty())
      ->excludes("--images", "--count", "--image-format");
  add_file(app, "--output", options.output_folder, "Write a .npy file for each output into it")
      ->type_name("DIR");
  app.add_option("--layer", options.layers, "Inner tensors too, by name, or all")
      ->type_name("NAME")
      ->delimiter(',')
      ->check(not_empty());
  app.add_option("--only", options.only, "Compute and write just these outputs [all]")
      ->type_name("NAME")
      ->delimiter(',')
      ->check(not_empty())
      ->needs("--output");
  app.add_flag("--raw", options.raw, "Write .bin files of bare float32 instead")->needs("--output");
  add_file(app, "--expect", options.dumps_folder,
           "Find the first layer that differs from your dumps")
      ->type_name("DIR");
  CLI::Option* each =
      app.add_flag("--each", options.each, "One result for each picture, at its own size")
          ->needs("--images", "--output")
          ->excludes("--expect");
  add_skip_flag(app, options)->needs(each);
  add_count(app, "--tile", options.tile,
            "Run large pictures in pieces of N by N, plus their overlap")
      ->excludes("--expect", "--resize", "--letterbox", "--stretch", "--interpolation");
  const auto store = [&](const std::string& name) {
    options.drawing = name == "mask" ? Drawing::mask : Drawing::automatic;
    if (name == "picture") options.drawing = Drawing::picture;
  };
  app.add_option_function<std::string>("--png", store, "Also draw outputs that are maps")
      ->type_name("")
      ->expected(0, 1)
      ->default_str("auto")
      ->needs("--output")
      ->check(CLI::IsMember({"auto", "picture", "mask"}));
  app.add_option("--png-scale", options.png_scale, "The values that --png draws as black and white")
      ->type_name("BLACK,WHITE")
      ->delimiter(',')
      ->expected(2)
      ->needs("--png");
  add_session_options(app, options);
  add_tuning_option(app, options);
  add_kernel_option(app, options);
  add_profile_flag(app, options);
  add_json_flag(app, options);
  add_force_flag(app, options);
}

void define_bench(CLI::App& app, Options& options) {
  add_model_options(app, options);
  add_image_options(app, options.dataset, "Images in the whole job [GPU: 10000, CPU: 4 batches]");
  add_labels_option(app, options.dataset);
  add_plan_options(app, options);
  add_tuning_option(app, options);
  add_kernel_option(app, options);
  const auto store = [&](const std::vector<std::string>& names) {
    options.precisions.clear();
    for (const std::string& name : names) options.precisions.push_back(parse_precision(name));
  };
  app.add_option_function<std::vector<std::string>>("--precision", store,
                                                    "Such as fp32,fp16 [fp32]")
      ->type_name("NAME")
      ->delimiter(',');
  add_count(app, "--batch", options.batches, "Such as 1,30 [chosen for the device]")
      ->delimiter(',');
  add_count(app, "--repeats", options.repeats, "Samples of each figure [5]");
  add_report_option(app, options);
  add_profile_flag(app, options);
  add_json_flag(app, options);
  add_force_flag(app, options);
}

void define_compare(CLI::App& app, Options& options) {
  add_paths(app, "files", options.saved_results, "Saved output of `bench --json`")->required();
  add_report_option(app, options);
  add_json_flag(app, options);
  add_force_flag(app, options);
}

void define_plan(CLI::App& app, Options& options) {
  add_model_options(app, options);
  add_session_options(app, options);
  add_tuning_option(app, options);
  add_kernel_option(app, options);
  add_file(app, "--source", options.source_folder, "Write each step's kernel into this folder")
      ->type_name("DIR");
  add_json_flag(app, options);
  add_force_flag(app, options);
}

void define_tune(CLI::App& app, Options& options) {
  add_model_options(app, options);
  add_session_options(app, options);
  add_count(app, "--seconds", options.tuning.seconds, "Time for the search [300]");
  const auto store = [&](std::uint32_t mebibytes) {
    options.tuning.workspace_bytes = std::size_t{mebibytes} << 20;
  };
  app.add_option_function<std::uint32_t>("--workspace", store, "The most for a layer [no limit]")
      ->type_name("MIB")
      ->transform(whole_number_from(0));
  add_count(app, "--top", options.top, "Rows of each layer's ranking [5]");
  add_file(app, "--output", options.output,
           "Add the winners to it [the user's cache, for all runs]");
  add_json_flag(app, options);
  add_force_flag(app, options);
}

void define_verify(CLI::App& app, Options& options) {
  add_model_options(app, options);
  add_image_options(app, options.dataset, "Images to check, at most a batch [2]");
  add_session_options(app, options);
  add_tuning_option(app, options);
  add_kernel_option(app, options);
  add_json_flag(app, options);
  const std::vector<CLI::Option*> of_a_model = app.get_options([](const CLI::Option* option) {
    return !std::set<std::string>{"--help", "--device", "--algorithm", "--json"}.contains(
        option->get_name());
  });
  CLI::Option* all = app.add_flag("--all", options.all_paths,
                                  "Check and time every path of the device, for a report");
  for (CLI::Option* option : of_a_model) all->excludes(option);
}

void define_convert(CLI::App& app, Options& options) {
  add_model_options(app, options);
  add_labelled_image_options(app, options.dataset);
  add_file(app, "--output", options.output,
           "images.bin with --images; otherwise .safetensors or raw weights")
      ->required();
  add_file(app, "--labels-output", options.labels_output, "Also write labels.bin")
      ->needs("--images");
  const auto store = [&](const std::string& name) {
    options.weight_type = name == "int8" ? WeightType::int8 : WeightType::float32;
  };
  app.add_option_function<std::string>("--precision", store, "Of the stored weights [fp32]")
      ->type_name("")
      ->check(CLI::IsMember({"fp32", "int8"}))
      ->excludes("--images");
  add_calibration_options(app, options)->excludes("--images");
  add_device_option(app, options);
  app.get_option("--count")->needs("--images");
  add_force_flag(app, options);
}

void define_filter(CLI::App& app, Options& options) {
  add_file(app, "input", options.picture, "A picture")->required();
  add_file(app, "output", options.output, "The PNG to write")->required();
  app.add_option("--kernel", options.kernel, "edge, sobel-x, sobel-y or a file of numbers [edge]")
      ->type_name("WHICH");
  app.add_option("--device", options.session.device,
                 "Index, cpu, gpu or part of a name [most capable]")
      ->type_name("WHICH");
  add_force_flag(app, options);
}

struct Subcommand {
  const char* name;
  const char* help;
  void (*define)(CLI::App&, Options&);
  Command run;
};

constexpr std::array subcommands{
    Subcommand{"detect", "Find objects in pictures, and measure mAP", define_detect, run_detect},
    Subcommand{"run", "Run any model, and write its output tensors", define_run, run_model},
    Subcommand{"devices", "List the OpenCL devices", add_json_flag, run_devices},
    Subcommand{"bench", "Measure throughput and latency", define_bench, run_bench},
    Subcommand{"compare", "Merge saved results of bench into one table", define_compare,
               run_compare},
    Subcommand{"plan", "Show the steps that a run would take, and their kernels", define_plan,
               run_plan},
    Subcommand{"tune", "Find and store the fastest way to run each layer", define_tune, run_tune},
    Subcommand{"verify", "Check each step against a float64 reference", define_verify, run_verify},
    Subcommand{"convert", "Rewrite weights, or make the course's files", define_convert,
               run_convert},
    Subcommand{"filter", "Convolve a picture with a small kernel", define_filter, run_filter},
};

/// Says what could have been typed in place of an argument that `app` does not know.
std::string advice_on(const std::string& argument, const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  for (const CLI::Option* option : app.get_options()) names.push_back(option->get_name());
  std::string advice;
  if (std::error_code ignored; std::filesystem::exists(argument, ignored)) {
    advice = "; a file needs an option before it, such as --images";
  } else if (const auto closest = closest_to(argument.substr(0, argument.find('=')), names)) {
    advice = fmt::format("; did you mean {}?", *closest);
  }
  return fmt::format("unexpected argument '{}'{}\n{} takes: {}", argument, advice, app.get_name(),
                     fmt::join(names, " "));
}

}  // namespace

Command parse_arguments(const std::vector<std::string>& arguments, Options& options) {
  CLI::App app("Classifies images with a convolutional network on any OpenCL device.", "cnn_cifar");
  app.get_formatter()->column_width(32);
  app.set_version_flag("--version", "cnn_cifar " CNN_VERSION);
  app.require_subcommand(0, 1);
  define_classify(app, options);

  Command command = run_classify;
  for (const Subcommand& subcommand : subcommands) {
    CLI::App& parser = *app.add_subcommand(subcommand.name, subcommand.help);
    subcommand.define(parser, options);
    parser.callback([&] {
      // The main job's options would be accepted before a command, and then ignored.
      if (!app.parse_order().empty()) {
        throw InputError(fmt::format("options go after '{}'", subcommand.name));
      }
      command = subcommand.run;
    });
  }
  app.footer(examples);

  try {
    // CLI11 takes them last first.
    app.parse(std::vector(arguments.rbegin(), arguments.rend() - (arguments.empty() ? 0 : 1)));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    // A mistyped option is the likely cause of whatever else is wrong, such as a missing one.
    const std::vector<std::string> unknown = app.remaining(/*recurse=*/true);
    if (unknown.empty()) throw InputError(fmt::format("{}; see --help", error.what()));
    const auto chosen = app.get_subcommands();
    throw InputError(advice_on(unknown.front(), chosen.empty() ? app : *chosen.front()));
  }
  return command;
}

}  // namespace cnn::cli
