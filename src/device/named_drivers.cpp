#include "device/named_drivers.hpp"

#include <sstream>

#include "system/process.hpp"

namespace cnn {
namespace {

/// As cl_khr_icd has a loader do it. A library that is no driver has none.
std::vector<cl_platform_id> platforms_of_driver(const std::string& library) {
  using Find = void* (*)(const char*);
  using List = cl_int (*)(cl_uint, cl_platform_id*, cl_uint*);
  const auto find =
      reinterpret_cast<Find>(system::function_of(library, "clGetExtensionFunctionAddress"));
  if (find == nullptr) return {};
  const auto list = reinterpret_cast<List>(find("clIcdGetPlatformIDsKHR"));
  cl_uint count = 0;
  if (list == nullptr || list(0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<cl_platform_id> platforms(count);
  if (list(count, platforms.data(), nullptr) != CL_SUCCESS) return {};
  return platforms;
}

}  // namespace

std::vector<cl::Platform> named_platforms() {
  std::istringstream libraries(system::path_variable("OCL_ICD_FILENAMES").string());
  std::vector<cl::Platform> platforms;
  for (std::string library; std::getline(libraries, library, system::path_list_separator);) {
    for (cl_platform_id platform : platforms_of_driver(library)) platforms.emplace_back(platform);
  }
  return platforms;
}

}  // namespace cnn
