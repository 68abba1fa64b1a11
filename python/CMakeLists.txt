if(CMAKE_CROSSCOMPILING AND WIN32)
  include(${PROJECT_SOURCE_DIR}/cmake/windows/python.cmake)
  set(abi STABLE_ABI) # nanobind's separate backend is built with MSVC, so ours is linked in.
else()
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
endif()
find_package(nanobind CONFIG REQUIRED)

# tools/wheel asks for the stable ABI, so that one wheel serves every Python from 3.10 on.
if(SKBUILD_SABI_COMPONENT)
  set(abi BACKEND_MODULE nanobind_backend)
endif()
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${abi} ${sources})
target_link_libraries(_core PRIVATE cnn cnn_system)
set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN/lib)
foreach(runtime nanobind-static nanobind-static-abi3)
  if(TARGET ${runtime}) # Its sources share file-local names.
    set_target_properties(${runtime} PROPERTIES UNITY_BUILD OFF COMPILE_OPTIONS -w)
  endif()
endforeach()
install(TARGETS _core DESTINATION .)
if(CNN_NOTICES) # Those of the libraries that tools/wheel copies in.
  install(FILES ${CNN_NOTICES} DESTINATION share/doc/cnn_cifar)
endif()
