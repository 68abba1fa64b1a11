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

file(GLOB yaml_files ${SOURCES}/libyaml/src/*.c)
add_library(yaml ${yaml_files})
target_include_directories(yaml PRIVATE ${SOURCES}/libyaml/include)
target_compile_definitions(yaml PRIVATE YAML_VERSION_STRING="0.2" YAML_VERSION_MAJOR=0
                                        YAML_VERSION_MINOR=2 YAML_VERSION_PATCH=0)
install(FILES ${SOURCES}/libyaml/include/yaml.h TYPE INCLUDE)

# describe(<pkg-config's name> <library> <folder of headers>)
function(describe name library headers)
  file(CONFIGURE OUTPUT ${name}.pc @ONLY CONTENT "Name: @name@\nDescription: @name@\nVersion: 0
Libs: -L@CMAKE_INSTALL_PREFIX@/lib -l@library@\nCflags: -I@CMAKE_INSTALL_PREFIX@/@headers@\n")
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION lib/pkgconfig)
endfunction()
describe(stb stb include/stb)
describe(yaml-0.1 yaml include)
describe(liblzma lzma include) # xz's CMake build leaves that out.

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

# The import library of OpenCL's loader.
file(STRINGS /usr/include/CL/cl.h calls REGEX "^cl[A-Z][A-Za-z0-9]*\\(")
list(TRANSFORM calls REPLACE "\\(.*" "\n")
file(WRITE ${PROJECT_BINARY_DIR}/OpenCL.def "LIBRARY OpenCL.dll\nEXPORTS\n" ${calls})
execute_process(COMMAND llvm-dlltool -m i386:x86-64 -d OpenCL.def -l libOpenCL.a
                WORKING_DIRECTORY ${PROJECT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
install(FILES ${PROJECT_BINARY_DIR}/libOpenCL.a TYPE LIB)

install(TARGETS gif stb yaml yuv)
