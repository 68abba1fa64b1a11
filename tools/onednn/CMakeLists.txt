find_package(dnnl 3 CONFIG QUIET)
if(dnnl_FOUND)
  add_executable(compare_onednn EXCLUDE_FROM_ALL compare_onednn.cpp)
  target_link_libraries(compare_onednn PRIVATE cnn DNNL::dnnl fmt::fmt OpenCL::OpenCL)
  # A oneDNN from Conda needs the C++ library that lies beside it.
  target_link_directories(compare_onednn PRIVATE $<TARGET_FILE_DIR:DNNL::dnnl>)
endif()
