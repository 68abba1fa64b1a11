# The libraries whose own builds do not cross-compile, or make far more than is needed.
# tools/windows_libraries unpacks them in SOURCES.
cmake_minimum_required(VERSION 3.22)
project(windows_libraries C CXX)
include_directories(${CMAKE_INSTALL_PREFIX}/include ${PROJECT_BINARY_DIR})

file(GLOB gif_files ${SOURCES}/giflib/*gif_lib.c ${SOURCES}/giflib/gif_[eh]*.c)
add_library(gif ${gif_files} ${SOURCES}/giflib/gifalloc.c ${SOURCES}/giflib/openbsd-reallocarray.c)
install(FILES ${SOURCES}/giflib/gif_lib.h TYPE INCLUDE)

file(GLOB yuv_files ${SOURCES}/libyuv/source/*.cc)
add_library(yuv ${yuv_files})
target_include_directories(yuv PRIVATE ${SOURCES}/libyuv/include)
install(DIRECTORY ${SOURCES}/libyuv/include/ TYPE INCLUDE)

add_library(stb)
foreach(part image image_resize image_write)
  string(TOUPPER ${part} macro)
  file(CONFIGURE OUTPUT ${part}.c
       CONTENT "#define STB_${macro}_IMPLEMENTATION\n#include <stb/stb_${part}.h>\n")
  target_sources(stb PRIVATE ${PROJECT_BINARY_DIR}/${part}.c)
endforeach()

# stb has no file for pkg-config, and xz's CMake build makes none.
foreach(name stb liblzma)
  string(REGEX REPLACE ^lib "" library ${name})
  file(CONFIGURE OUTPUT ${name}.pc @ONLY CONTENT "Name: @name@\nDescription: @name@\nVersion: 0
Libs: -L@CMAKE_INSTALL_PREFIX@/lib -l@library@\nCflags: -I@CMAKE_INSTALL_PREFIX@/include/stb\n")
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION lib/pkgconfig)
endforeach()

# ONNX's classes, and protobuf's lite runtime under them.
set(protobuf ${SOURCES}/protobuf)
file(STRINGS ${protobuf}/cmake/libprotobuf-lite.cmake protobuf_files REGEX "\\.cc$")
list(TRANSFORM protobuf_files REPLACE "^.*}" ${protobuf})
execute_process(COMMAND protoc --proto_path=/usr/include --cpp_out=${PROJECT_BINARY_DIR}
                        onnx/onnx.proto COMMAND_ERROR_IS_FATAL ANY)
add_library(onnx_proto ${protobuf_files} ${PROJECT_BINARY_DIR}/onnx/onnx.pb.cc)
target_include_directories(onnx_proto PRIVATE ${protobuf}/src)
target_compile_options(onnx_proto PRIVATE -O1)
install(DIRECTORY ${protobuf}/src/google TYPE INCLUDE FILES_MATCHING PATTERN *.h PATTERN *.inc)
install(FILES ${PROJECT_BINARY_DIR}/onnx/onnx.pb.h /usr/include/onnx/onnx_pb.h
        DESTINATION include/onnx)
install(TARGETS onnx_proto EXPORT ONNXConfig INCLUDES DESTINATION include)
install(EXPORT ONNXConfig NAMESPACE ONNX:: DESTINATION lib/cmake/ONNX)

# OpenCL.dll comes with a driver. Loaded only at the first call, its absence can be explained.
file(STRINGS /usr/include/CL/cl.h calls REGEX "^cl[A-Z][A-Za-z0-9]*\\(")
list(TRANSFORM calls REPLACE "\\(.*" "\n")
file(WRITE ${PROJECT_BINARY_DIR}/OpenCL.def "LIBRARY OpenCL.dll\nEXPORTS\n" ${calls})
execute_process(COMMAND ${CMAKE_DLLTOOL} --input-def OpenCL.def --output-delaylib libOpenCL.a
                WORKING_DIRECTORY ${PROJECT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
install(FILES ${PROJECT_BINARY_DIR}/libOpenCL.a TYPE LIB)

install(TARGETS gif stb yuv)
