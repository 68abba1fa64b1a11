# What find_package(Python) would give for the Windows Python in CNN_WINDOWS_PYTHON, which cannot
# run here to be asked.
set(Python_VERSION 3.12)
set(Python_INTERPRETER_ID Python)
set(Python_INCLUDE_DIRS ${CNN_WINDOWS_PYTHON}/include)
set(Python_SOABI cp312-cp312-win_amd64)
set(Python_SOSABI "")
add_executable(Python::Interpreter IMPORTED)
foreach(target Python::Module Python::SABIModule)
  add_library(${target} INTERFACE IMPORTED)
  target_link_libraries(${target} INTERFACE ${CNN_WINDOWS_PYTHON}/python3.dll)
endforeach()
