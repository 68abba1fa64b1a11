#include "device/named_drivers.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <sstream>

namespace cnn {
namespace {

/// As cl_khr_icd has a loader do it. A library that is no driver has none.
std::vector<cl_platform_id> platforms_of_driver(const std::string& library) {
  using Find = void* (*)(const char*);
  using List = cl_int (*)(cl_uint, cl_platform_id*, cl_uint*);
  void* driver = library.empty() ? nullptr : ::dlopen(library.c_str(), RTLD_NOW);
  if (driver == nullptr) return {};
  const auto find = reinterpret_cast<Find>(::dlsym(driver, "clGetExtensionFunctionAddress"));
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
  const char* variable = std::getenv("OCL_ICD_FILENAMES");
  std::istringstream libraries(variable != nullptr ? variable : "");
  std::vector<cl::Platform> platforms;
  for (std::string library; std::getline(libraries, library, ':');) {
    for (cl_platform_id platform : platforms_of_driver(library)) platforms.emplace_back(platform);
  }
  return platforms;
}

}  // namespace cnn
