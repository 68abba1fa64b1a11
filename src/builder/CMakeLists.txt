add_executable(cnn_builder main.cpp)
target_link_libraries(cnn_builder PRIVATE cnn_device cnn_core cnn_system)
set_target_properties(cnn_builder PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                             ${PROJECT_BINARY_DIR}/libexec/cnn_cifar)
add_dependencies(cnn cnn_builder)
