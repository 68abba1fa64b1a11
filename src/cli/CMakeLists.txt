file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(cnn_cifar ${sources})
target_include_directories(cnn_cifar PRIVATE .)
target_link_libraries(cnn_cifar PRIVATE cnn CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
set_target_properties(cnn_cifar PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                           BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH $ORIGIN/../lib)
cnn_optimise_lightly(cnn_cifar)
# It alone includes CLI11, so it costs little apart, and the build's last step then fills two cores.
set_source_files_properties(arguments.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
cnn_embed(cnn_cifar page_files src/cli/output page.css)
target_compile_definitions(cnn_cifar PRIVATE CNN_VERSION="${PROJECT_VERSION}")
