# MinGW-w64 on Linux, with the libraries that tools/windows_libraries builds.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
# GNU's take minutes over the many sections of a C++ object. So does its linker.
set(CMAKE_AR llvm-ar CACHE STRING "")
set(CMAKE_NM llvm-nm CACHE STRING "")
set(CMAKE_RANLIB llvm-ranlib CACHE STRING "")

get_filename_component(sysroot ${CMAKE_CURRENT_LIST_DIR}/../../.cache/windows/usr ABSOLUTE)
set(CMAKE_FIND_ROOT_PATH ${sysroot})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(ENV{PKG_CONFIG_LIBDIR} ${sysroot}/lib/pkgconfig)
set(ENV{PKG_CONFIG_PATH} "")
set(PKG_CONFIG_ARGN --static)

# GCC does not align the stack for AVX's registers on Windows, so its aligned moves would fault.
set(CMAKE_C_FLAGS_INIT -Wa,-muse-unaligned-vector-move)
# Nor does it allow for a call that reaches another object's copy of a template, which may use
# other registers than its own copy.
set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT} -fno-ipa-ra -isystem ${sysroot}/mended")
# Windows knows a DLL by its name alone, so another Python package's libstdc++ would replace ours.
# OpenCL.dll comes with a driver. Loaded only at the first call, its absence can be explained.
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
      "-static -Wl,--delayload=OpenCL.dll -fno-use-linker-plugin -B${sysroot}/linker")
endforeach()
