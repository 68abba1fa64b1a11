# Parsing library headers is most of the compiler's work, so each target is one unit.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
if(NOT DEFINED CMAKE_UNITY_BUILD_BATCH_SIZE)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()
# GCC then takes the .cpp files for headers, and would warn of their file-local types.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# cnn_optimise_lightly(<targets>...) is for code without hot loops, which compiles sooner so.
function(cnn_optimise_lightly)
  if(CNN_SANITIZE) # Those builds choose their own level.
    return()
  endif()
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
endfunction()
