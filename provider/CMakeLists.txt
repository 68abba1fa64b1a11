find_path(CNN_ONNXRUNTIME_INCLUDE onnxruntime_ep_c_api.h
          HINTS ${PROJECT_SOURCE_DIR}/.cache/onnxruntime/include
          PATH_SUFFIXES onnxruntime onnxruntime/core/session NO_CMAKE_FIND_ROOT_PATH)
if(NOT CNN_ONNXRUNTIME_INCLUDE)
  message(NOTICE "The ONNX Runtime provider is left out: its headers, of 1.24 or later, were not "
                 "found. See docs/onnxruntime.md.")
  return()
endif()

# ONNX Runtime hands its functions to the plugin, so nothing of it is linked.
add_library(cnn_onnxruntime MODULE factory.cpp kernel.cpp offers.cpp output_memory.cpp
                                  partition.cpp provider.cpp serialise.cpp)
target_include_directories(cnn_onnxruntime SYSTEM PRIVATE ${CNN_ONNXRUNTIME_INCLUDE})
target_compile_definitions(cnn_onnxruntime PRIVATE ORT_API_MANUAL_INIT)
target_link_libraries(cnn_onnxruntime PRIVATE cnn cnn_system ONNX::onnx_proto)
set_target_properties(cnn_onnxruntime PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${cnn_library_folder}
                                                 INSTALL_RPATH $ORIGIN)
if(WIN32)
  target_sources(cnn_onnxruntime PRIVATE exports.def)
endif()
cnn_optimise_lightly(cnn_onnxruntime)
install(TARGETS cnn_onnxruntime DESTINATION ${cnn_library_folder})
