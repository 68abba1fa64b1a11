find_package(doctest REQUIRED)

# The shared library hides its internals, so the tests link the layers themselves.
add_library(cnn_internals STATIC)
target_link_libraries(cnn_internals PUBLIC ${cnn_layers})

add_library(cnn_test_support OBJECT)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
if(WIN32)
  list(FILTER support_sources EXCLUDE REGEX /program.cpp$)
endif()
target_sources(cnn_test_support PRIVATE ${support_sources})
target_include_directories(cnn_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cnn_test_support PUBLIC cnn_internals doctest::doctest
                                              nlohmann_json::nlohmann_json PkgConfig::stb)
set_source_files_properties(support/program.cpp PROPERTIES
                            COMPILE_DEFINITIONS CNN_PROGRAM="$<TARGET_FILE:cnn_cifar>")

# From Clang 22 on, doctest numbers its cases by line, and those of one unit's files would clash.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22)
  target_compile_definitions(cnn_test_support PUBLIC DOCTEST_COUNTER=__COUNTER__)
  target_compile_options(cnn_test_support PUBLIC -Wno-c2y-extensions)
endif()

# Each folder is one doctest program.
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM suites REPLACE "/.*" "")
list(REMOVE_DUPLICATES suites)
# These run programs through a Unix shell. On Linux, they can test the Windows command under Wine.
if(WIN32)
  list(REMOVE_ITEM suites cli faults full_data offline released)
endif()
foreach(suite IN LISTS suites)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  if(WIN32) # It runs compilers through the shell.
    list(FILTER sources EXCLUDE REGEX /convolution/nvidia_test.cpp$)
  endif()
  add_executable(${suite}_tests ${sources})
  target_link_libraries(${suite}_tests PRIVATE cnn_test_support)
  cnn_optimise_lightly(${suite}_tests)
  if(NOT suite STREQUAL threads) # Which ThreadSanitizer builds alone.
    add_dependencies(${suite}_tests cnn_cifar)
  endif()
  add_test(NAME ${suite} COMMAND ${suite}_tests)
  set_tests_properties(${suite} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
# It keeps one core compiling for as long as the rest take together, so it starts first.
set_tests_properties(kernels PROPERTIES COST 1000)

# These do no arithmetic to speak of, and compile much sooner unoptimised.
foreach(target cnn_test_support cli_tests faults_tests full_data_tests io_tests released_tests
               threads_tests)
  if(TARGET ${target})
    target_compile_options(${target} PRIVATE -O0)
  endif()
endforeach()

target_compile_definitions(fuzz_tests PRIVATE CNN_FUZZ_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds")
if(WIN32)
  return()
endif()

add_library(faulty_opencl MODULE faults/layer/faulty_opencl.cpp)
set_target_properties(faulty_opencl PROPERTIES CXX_VISIBILITY_PRESET default) # For the loader.
target_include_directories(faulty_opencl SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_compile_definitions(faults_tests PRIVATE CNN_FAULTY_OPENCL="$<TARGET_FILE:faulty_opencl>")
add_dependencies(faults_tests faulty_opencl)

target_compile_definitions(cli_tests PRIVATE CNN_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
target_compile_definitions(released_tests
                           PRIVATE CNN_RELEASED_FILES="${CMAKE_CURRENT_SOURCE_DIR}/released/files")

if(CNN_FUZZ)
  add_executable(fuzzer fuzz/driver/main.cpp fuzz/parsers.cpp fuzz/box_parsers.cpp
                        fuzz/picture_parsers.cpp)
  target_include_directories(fuzzer PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(fuzzer PRIVATE cnn_internals)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

# For the Python tests of tests/onnx_import.
add_executable(onnx_reference onnx_import/onnx_reference.cpp)
target_link_libraries(onnx_reference PRIVATE cnn_internals)
