find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS core.cpp array_images.cpp tensors.cpp)
target_link_libraries(_core PRIVATE cnn)
set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN/lib)
# nanobind's own sources share file-local names.
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF COMPILE_OPTIONS -w)
install(TARGETS _core DESTINATION .)
