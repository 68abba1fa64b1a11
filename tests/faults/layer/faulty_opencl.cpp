// A layer for the OpenCL loader (OPENCL_LAYERS) that makes a working driver fail, as told by:
//
//   FAULTY_LIST=1       print "call <name>" on standard error for each call that could be failed
//   FAULTY_CALL=<name>  fail that function once, after FAULTY_AFTER calls of it have gone well
//   FAULTY_LOST=1       and fail every call from then on, as a lost device does
//   FAULTY_DEVICE=<a>   refuse a context on the devices whose name starts so
//   FAULTY_GPU=<a>      pass those devices off as GPUs
//   FAULTY_CARD=<a>     or as GPUs with memory of their own
//   FAULTY_OLD=<a>      or as devices of OpenCL 1.1
//   FAULTY_IDLE=<text>  do nothing for a launch of the kernels whose source holds the text
//   FAULTY_GROUP=<n>    allow each kernel work-groups of so many, whatever the device allows
//   FAULTY_ABORT=<n>    accept the launch after n others, but abort it
//   FAULTY_SERIAL=1     take a while over each map, and refuse one that overlaps another
//   FAULTY_PLATFORM=1   list a broken platform first
//   FAULTY_SOURCE=1     put an error into every program's source
//   FAULTY_DOTS=<text>  claim 8-bit dot products, and define their function by the text
//   FAULTY_SLOW=<text>  take a while over each launch of the kernels whose source holds the text

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <type_traits>

namespace {

cl_icd_dispatch driver;  // What lies below this layer.
cl_icd_dispatch staged;  // The same with the faults of devices and platforms.
cl_icd_dispatch layer;   // That again, with calls that fail.
std::atomic<bool> device_lost = false;

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool is_on(const char* name) { return !setting(name).empty(); }

int number(const char* name) { return is_on(name) ? std::stoi(std::string(setting(name))) : 0; }

bool must_fail(const char* function) {
  static std::atomic<int> calls = 0;
  if (is_on("FAULTY_LIST")) std::fprintf(stderr, "call %s\n", function);
  if (setting("FAULTY_CALL") != function || calls++ != number("FAULTY_AFTER")) {
    return device_lost;
  }
  device_lost = is_on("FAULTY_LOST");
  return true;
}

/// A function returns its status, or else an object and the status through its last argument.
template <class Result, class... Arguments>
Result failure(Arguments... arguments) {
  if constexpr (std::is_pointer_v<Result>) {
    cl_int* status = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
    if (status != nullptr) *status = CL_OUT_OF_RESOURCES;
    return nullptr;
  } else {
    return CL_OUT_OF_RESOURCES;
  }
}

template <auto member, class Result, class... Arguments>
void make_fallible(const char* name, Result (*&entry)(Arguments...)) {
  static const char* const function = name;
  entry = [](Arguments... arguments) {
    return must_fail(function) ? failure<Result>(arguments...) : (staged.*member)(arguments...);
  };
}

bool is_named_in(const char* variable, cl_device_id device) {
  std::array<char, 1024> name{};
  driver.clGetDeviceInfo(device, CL_DEVICE_NAME, name.size(), name.data(), nullptr);
  return is_on(variable) && std::string_view(name.data()).starts_with(setting(variable));
}

void stage_device_faults() {
  staged.clCreateContext = [](const cl_context_properties* properties, cl_uint count,
                              const cl_device_id* devices, auto notify, void* data,
                              cl_int* status) {
    if (is_named_in("FAULTY_DEVICE", devices[0])) return failure<cl_context>(status);
    return driver.clCreateContext(properties, count, devices, notify, data, status);
  };
  staged.clGetDeviceInfo = [](cl_device_id device, cl_device_info what, size_t size, void* value,
                              size_t* written) -> cl_int {
    if (what == CL_DEVICE_EXTENSIONS && is_on("FAULTY_DOTS")) {
      const auto extensions = std::to_array("cl_khr_integer_dot_product");
      if (written != nullptr) *written = extensions.size();
      if (value != nullptr) std::ranges::copy(extensions, static_cast<char*>(value));
      return CL_SUCCESS;
    }
    const cl_int status = driver.clGetDeviceInfo(device, what, size, value, written);
    if (value == nullptr) return status;
    const bool is_card = is_named_in("FAULTY_CARD", device);
    if (what == CL_DEVICE_TYPE && (is_card || is_named_in("FAULTY_GPU", device)))
      *static_cast<cl_device_type*>(value) = CL_DEVICE_TYPE_GPU;
    if (what == CL_DEVICE_HOST_UNIFIED_MEMORY && is_card) *static_cast<cl_bool*>(value) = CL_FALSE;
    if (what == CL_DEVICE_VERSION && is_named_in("FAULTY_OLD", device))
      std::ranges::copy(std::string_view("OpenCL 1.1"), static_cast<char*>(value));
    return status;
  };
}

std::string source_of(cl_kernel kernel) {
  cl_program program = nullptr;
  driver.clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program),
                         static_cast<void*>(&program), nullptr);
  size_t size = 0;
  driver.clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, nullptr, &size);
  std::string source(size, '\0');
  driver.clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, source.data(), nullptr);
  return source;
}

bool holds(cl_kernel kernel, const char* variable) {
  return is_on(variable) && source_of(kernel).find(setting(variable)) != std::string::npos;
}

void stage_idle_and_slow_kernels() {
  staged.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                                     const size_t* offset, const size_t* items, const size_t* group,
                                     auto... events) {
    if (holds(kernel, "FAULTY_SLOW")) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (holds(kernel, "FAULTY_IDLE")) return driver.clEnqueueMarkerWithWaitList(queue, events...);
    return driver.clEnqueueNDRangeKernel(queue, kernel, axes, offset, items, group, events...);
  };
}

void stage_broken_platform() {
  static auto* const broken = reinterpret_cast<cl_platform_id>(&staged);
  staged.clGetPlatformIDs = [](cl_uint room, cl_platform_id* platforms, cl_uint* count) {
    if (platforms != nullptr) *platforms++ = broken;
    const cl_int status = driver.clGetPlatformIDs(room == 0 ? 0 : room - 1, platforms, count);
    if (count != nullptr) ++*count;
    return status;
  };
  staged.clGetDeviceIDs = [](cl_platform_id platform, auto... rest) {
    return platform == broken ? CL_OUT_OF_HOST_MEMORY : driver.clGetDeviceIDs(platform, rest...);
  };
  staged.clGetPlatformInfo = [](cl_platform_id platform, auto... rest) {
    return platform == broken ? CL_OUT_OF_HOST_MEMORY : driver.clGetPlatformInfo(platform, rest...);
  };
}

void stage_small_work_groups() {
  static const std::size_t most = number("FAULTY_GROUP");
  staged.clGetKernelWorkGroupInfo = [](cl_kernel kernel, cl_device_id device,
                                       cl_kernel_work_group_info what, size_t size, void* value,
                                       size_t* written) {
    const cl_int status =
        driver.clGetKernelWorkGroupInfo(kernel, device, what, size, value, written);
    if (what == CL_KERNEL_WORK_GROUP_SIZE && value != nullptr) *static_cast<size_t*>(value) = most;
    return status;
  };
  staged.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                                     const size_t* offset, const size_t* items, const size_t* group,
                                     auto... events) {
    if (group[0] > most) return CL_INVALID_WORK_GROUP_SIZE;
    return driver.clEnqueueNDRangeKernel(queue, kernel, axes, offset, items, group, events...);
  };
}

void stage_aborted_launch() {
  staged.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, auto... rest) {
    static std::atomic<int> launches = 0;
    if (launches++ != number("FAULTY_ABORT")) {
      return driver.clEnqueueNDRangeKernel(queue, kernel, rest...);
    }
    cl_event* event = std::get<sizeof...(rest) - 1>(std::tuple(rest...));
    if (event == nullptr) return CL_SUCCESS;
    cl_context context = nullptr;
    driver.clGetKernelInfo(kernel, CL_KERNEL_CONTEXT, sizeof(cl_context),
                           static_cast<void*>(&context), nullptr);
    *event = driver.clCreateUserEvent(context, nullptr);
    return driver.clSetUserEventStatus(*event, CL_OUT_OF_RESOURCES);
  };
}

void stage_serial_maps() {
  staged.clEnqueueMapBuffer = [](auto... arguments) -> void* {
    static std::mutex inside;
    const std::unique_lock lock(inside, std::try_to_lock);
    if (!lock) {
      *std::get<sizeof...(arguments) - 1>(std::tuple(arguments...)) = CL_MAP_FAILURE;
      return nullptr;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    return driver.clEnqueueMapBuffer(arguments...);
  };
}

void stage_source_error() {
  staged.clCreateProgramWithSource = [](cl_context context, cl_uint, const char**, const size_t*,
                                        cl_int* status) {
    const char* source = "#error spoilt on purpose\n";
    return driver.clCreateProgramWithSource(context, 1, &source, nullptr, status);
  };
}

void stage_dot_products() {
  staged.clCreateProgramWithSource = [](cl_context context, cl_uint, const char** sources,
                                        const size_t* lengths, cl_int* status) {
    std::string text(*sources, *lengths);
    if (text.find("UNIT_BYTE_DOTS 1") != std::string::npos) {
      text.insert(0, "#define __opencl_c_integer_dot_product_input_4x8bit_packed 1\n" +
                         std::string(setting("FAULTY_DOTS")) + "\n");
    }
    const char* source = text.c_str();
    return driver.clCreateProgramWithSource(context, 1, &source, nullptr, status);
  };
}

void make_calls_fallible() {
#define FALLIBLE(function) make_fallible<&cl_icd_dispatch::function>(#function, layer.function)
  FALLIBLE(clGetPlatformIDs);
  FALLIBLE(clGetPlatformInfo);
  FALLIBLE(clGetDeviceIDs);
  FALLIBLE(clGetDeviceInfo);
  FALLIBLE(clCreateContext);
  FALLIBLE(clGetContextInfo);
  FALLIBLE(clCreateCommandQueue);
  FALLIBLE(clCreateBuffer);
  FALLIBLE(clCreateSubBuffer);
  FALLIBLE(clGetMemObjectInfo);
  FALLIBLE(clCreateProgramWithSource);
  FALLIBLE(clCreateProgramWithBinary);
  FALLIBLE(clBuildProgram);
  FALLIBLE(clGetProgramInfo);
  FALLIBLE(clGetProgramBuildInfo);
  FALLIBLE(clCreateKernel);
  FALLIBLE(clSetKernelArg);
  FALLIBLE(clGetKernelWorkGroupInfo);
  FALLIBLE(clEnqueueNDRangeKernel);
  FALLIBLE(clEnqueueReadBuffer);
  FALLIBLE(clEnqueueWriteBuffer);
  FALLIBLE(clEnqueueCopyBuffer);
  FALLIBLE(clEnqueueFillBuffer);
  FALLIBLE(clEnqueueMapBuffer);
  FALLIBLE(clEnqueueUnmapMemObject);
  FALLIBLE(clEnqueueMarkerWithWaitList);
  FALLIBLE(clEnqueueBarrierWithWaitList);
  FALLIBLE(clWaitForEvents);
  FALLIBLE(clGetEventInfo);
  FALLIBLE(clGetEventProfilingInfo);
  FALLIBLE(clFlush);
  FALLIBLE(clFinish);
#undef FALLIBLE
}

}  // namespace

// NOLINTBEGIN(readability-*): the loader's header gives these names.
cl_int clGetLayerInfo(cl_layer_info what, size_t /*size*/, void* value, size_t* written) {
  if (what != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (value != nullptr) *static_cast<cl_layer_api_version*>(value) = CL_LAYER_API_VERSION_100;
  if (written != nullptr) *written = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* below, cl_uint* own_entries,
                   const cl_icd_dispatch** own) {
  *own_entries = std::min<cl_uint>(entries, sizeof layer / sizeof(void*));
  std::memcpy(&driver, below, *own_entries * sizeof(void*));
  staged = driver;
  stage_device_faults();
  if (is_on("FAULTY_PLATFORM")) stage_broken_platform();
  if (is_on("FAULTY_GROUP")) stage_small_work_groups();
  if (is_on("FAULTY_IDLE") || is_on("FAULTY_SLOW")) stage_idle_and_slow_kernels();
  if (is_on("FAULTY_DOTS")) stage_dot_products();
  if (is_on("FAULTY_ABORT")) stage_aborted_launch();
  if (is_on("FAULTY_SERIAL")) stage_serial_maps();
  if (is_on("FAULTY_SOURCE")) stage_source_error();
  layer = staged;
  make_calls_fallible();
  *own = &layer;
  return CL_SUCCESS;
}
// NOLINTEND(readability-*)
