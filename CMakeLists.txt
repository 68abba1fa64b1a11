cmake_minimum_required(VERSION 3.22)
project(cnn_cifar VERSION 0.1.0 DESCRIPTION "Fast CNN inference on OpenCL" LANGUAGES CXX)

option(CNN_BUILD_TESTS "Build the test suite" ${PROJECT_IS_TOP_LEVEL})
option(CNN_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${CNN_WARNINGS_AS_ERRORS}>:-Werror>)

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenCL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)

include(cmake/layers.cmake)
include(cmake/embed.cmake)
include(cmake/bundle.cmake)

cnn_layer(core USES fmt::fmt Threads::Threads)
cnn_layer(graph USES cnn_core)
cnn_layer(io USES cnn_graph PRIVATELY nlohmann_json::nlohmann_json PkgConfig::stb)
cnn_layer(reference USES cnn_graph)
cnn_layer(device USES cnn_core OpenCL::OpenCL)
cnn_layer(ops USES cnn_graph cnn_device)
cnn_layer(engine USES cnn_ops cnn_reference PRIVATELY nlohmann_json::nlohmann_json)
cnn_layer(api USES cnn_engine cnn_io PRIVATELY ${CMAKE_DL_LIBS})

cnn_embed(cnn_ops kernel_files cl/*.cl cl/*.h)

add_library(cnn SHARED)
add_library(cnn::cnn ALIAS cnn)
target_link_libraries(cnn PRIVATE ${cnn_layers})
target_include_directories(cnn PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(cnn PUBLIC cxx_std_20)
set_target_properties(cnn PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(EXISTS ${PROJECT_SOURCE_DIR}/src/cli/CMakeLists.txt)
  add_subdirectory(src/cli)
endif()

if(CNN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
