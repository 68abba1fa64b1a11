find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

# tools/wheel asks for the stable ABI, so that one wheel serves every Python from 3.10 on.
if(SKBUILD_SABI_COMPONENT)
  set(backend BACKEND_MODULE nanobind_backend)
endif()
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${backend} ${sources})
target_link_libraries(_core PRIVATE cnn)
set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN/lib)
if(TARGET nanobind-static) # Its sources share file-local names.
  set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF COMPILE_OPTIONS -w)
endif()
install(TARGETS _core DESTINATION .)
if(CNN_NOTICES) # Those of the libraries that tools/wheel copies in.
  install(FILES ${CNN_NOTICES} DESTINATION share/doc/cnn_cifar)
endif()
