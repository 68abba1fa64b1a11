cmake_minimum_required(VERSION 3.22)
project(cnn_cifar VERSION 0.4.0 DESCRIPTION "Fast CNN inference on OpenCL" LANGUAGES CXX)

option(CNN_BUILD_TESTS "Build the test suite" ${PROJECT_IS_TOP_LEVEL})
option(CNN_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(CNN_BUILD_PYTHON "Build the Python module; a wheel's build does so anyway" OFF)
option(CNN_FUZZ "Build the libFuzzer driver; tools/fuzz sets it" OFF)
set(CNN_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden) # The headers of include/cnn lift it.
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(MSVC)
  add_compile_options(/utf-8 /bigobj)
else()
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -Wno-psabi
                      $<$<BOOL:${CNN_WARNINGS_AS_ERRORS}>:-Werror> $<$<BOOL:${MINGW}>:-Wa,-mbig-obj>)
endif()
if(CNN_SANITIZE)
  # These two checks are slow to compile, and a crash or AddressSanitizer shows their faults too.
  add_compile_options(-fsanitize=${CNN_SANITIZE} -fno-sanitize=null,vptr -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${CNN_SANITIZE})
endif()

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(GIF 5.1 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ONNX REQUIRED)
# Newer releases find protobuf themselves, and fail if we have. On Windows it is part of the library.
if(NOT TARGET protobuf::libprotobuf AND NOT WIN32)
  find_package(Protobuf REQUIRED)
endif()
if(NOT TARGET ONNX::onnx_proto) # Older releases have no namespace.
  add_library(ONNX::onnx_proto ALIAS onnx_proto)
endif()
find_package(OpenCL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(avif REQUIRED IMPORTED_TARGET libavif>=0.11)
pkg_check_modules(jpeg REQUIRED IMPORTED_TARGET libjpeg>=2.0) # These are libjpeg-turbo's numbers.
pkg_check_modules(png REQUIRED IMPORTED_TARGET libpng>=1.6)
pkg_check_modules(tiff REQUIRED IMPORTED_TARGET libtiff-4>=4.5)
pkg_check_modules(webp REQUIRED IMPORTED_TARGET libwebp libwebpdemux)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)

include(cmake/compile_time.cmake)
include(cmake/layers.cmake)
include(cmake/embed.cmake)
include(cmake/bundle.cmake)

cnn_layer(system USES Threads::Threads PRIVATELY ${CMAKE_DL_LIBS} $<$<PLATFORM_ID:Windows>:shlwapi>)
cnn_layer(core USES cnn_system fmt::fmt)
cnn_layer(json USES cnn_core nlohmann_json::nlohmann_json)
cnn_layer(graph USES cnn_core)
cnn_layer(reference USES cnn_graph)
cnn_layer(io USES cnn_graph cnn_reference cnn_json
          PRIVATELY ONNX::onnx_proto
                    GIF::GIF PkgConfig::avif PkgConfig::jpeg PkgConfig::png
                    PkgConfig::stb PkgConfig::tiff PkgConfig::utf8proc PkgConfig::webp
                    PkgConfig::yaml PkgConfig::zip ZLIB::ZLIB)
cnn_layer(device USES cnn_core OpenCL::OpenCL)
cnn_layer(ops USES cnn_graph cnn_device)
cnn_layer(engine USES cnn_ops cnn_reference PRIVATELY cnn_json)
cnn_layer(api USES cnn_engine cnn_io)

cnn_embed(cnn_ops kernel_files cl *.cl *.h)
cnn_embed(cnn_engine tuning_files tuning *.json)
target_compile_definitions(cnn_core PRIVATE CNN_VERSION="${PROJECT_VERSION}")

include(cmake/library.cmake)

add_subdirectory(src/builder)
add_subdirectory(src/cli)
add_subdirectory(provider)
if(SKBUILD OR CNN_BUILD_PYTHON)
  add_subdirectory(python)
endif()
include(cmake/install.cmake)

if(CNN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tools/onednn)
endif()
