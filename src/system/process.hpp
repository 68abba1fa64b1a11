#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <stop_token>
#include <string_view>

// This process, what it has loaded, and the processes that it starts.
namespace cnn::system {

std::int64_t process_id();

/// taskset or a container may allow fewer than the machine has.
std::size_t usable_cores();

/// Has the system back these bytes with huge pages, if it can.
void prefer_huge_pages(std::span<std::byte> bytes);

/// Empty if the environment lacks it.
std::filesystem::path path_variable(const char* name);

/// The variable that says where programs keep their caches, and that folder; empty if there is
/// none.
extern const char* const cache_variable;
std::filesystem::path user_cache_folder();

/// The library or program that this code is part of, as its loader names it.
std::filesystem::path own_module();
/// Keeps it loaded until the process ends.
void pin_own_module();

/// Without the loader, no OpenCL function may be called.
bool has_opencl_loader();
/// What a user without a device should do, as a sentence without its full stop.
extern const char* const how_to_get_a_driver;

/// Loads a library for good. Null if it or the function is missing.
void* function_of(const std::filesystem::path& library, const char* name);
/// What parts the paths in a variable such as PATH.
extern const char path_list_separator;

/// Starts up to `count` copies of `program`, which is named without an extension, and waits for
/// them. They print nothing, and share memory that holds `shared` and then a zero. If they can be
/// stopped, they work in the background, at a low priority.
void run_helpers(const std::filesystem::path& program, std::size_t count, std::string_view shared,
                 const std::stop_token& stop);
/// In such a helper, that memory. Null in any other process.
char* helpers_memory();

}  // namespace cnn::system
