#pragma once

#include <CLI/CLI.hpp>

#include "commands/commands.hpp"

// The kinds of option, and the groups of them that several commands take.
namespace cnn::cli {

/// Also drops leading zeros, which CLI11 would take for octal.
CLI::Validator whole_number_from(int least);
/// An unset shell variable must not quietly turn off an option such as --expect.
CLI::Validator not_empty();

CLI::Option* add_file(CLI::App& app, const char* name, std::filesystem::path& path,
                      const char* help);
CLI::Option* add_paths(CLI::App& app, const char* name, std::vector<std::filesystem::path>& paths,
                       const char* help);

template <class Target>
CLI::Option* add_count(CLI::App& app, const char* name, Target& count, const char* help) {
  return app.add_option(name, count, help)->type_name("N")->transform(whole_number_from(1));
}

void add_picture_options(CLI::App& app, Options& options);
void add_network_options(CLI::App& app, Options& options);
void add_named_network_options(CLI::App& app, Options& options);
void add_model_options(CLI::App& app, Options& options);
void add_image_options(CLI::App& app, DatasetOptions& dataset, const char* count_help);
void add_trust_flag(CLI::App& app, DatasetOptions& dataset);
void add_labels_option(CLI::App& app, DatasetOptions& dataset);
void add_labelled_image_options(CLI::App& app, DatasetOptions& dataset);
void add_device_option(CLI::App& app, Options& options);
CLI::Option* add_calibration_options(CLI::App& app, Options& options);
void add_plan_options(CLI::App& app, Options& options);
void add_session_options(CLI::App& app, Options& options);
void add_kernel_option(CLI::App& app, Options& options);
void add_tuning_option(CLI::App& app, Options& options);
void add_json_flag(CLI::App& app, Options& options);
void add_force_flag(CLI::App& app, Options& options);
CLI::Option* add_skip_flag(CLI::App& app, Options& options);
void add_profile_flag(CLI::App& app, Options& options);
void add_report_option(CLI::App& app, Options& options);

}  // namespace cnn::cli
