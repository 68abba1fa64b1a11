find_package(doctest REQUIRED)

add_library(cnn_test_support OBJECT)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
target_sources(cnn_test_support PRIVATE ${support_sources})
target_include_directories(cnn_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
foreach(layer IN LISTS cnn_layers)
  target_include_directories(cnn_test_support
                             PUBLIC $<TARGET_PROPERTY:${layer},INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()
target_link_libraries(cnn_test_support PUBLIC cnn doctest::doctest fmt::fmt OpenCL::OpenCL
                                              nlohmann_json::nlohmann_json PkgConfig::stb)

# Each folder is one doctest program.
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM suites REPLACE "/.*" "")
list(REMOVE_DUPLICATES suites)
foreach(suite IN LISTS suites)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(${suite}_tests ${sources})
  target_link_libraries(${suite}_tests PRIVATE cnn_test_support)
  add_test(NAME ${suite} COMMAND ${suite}_tests)
  set_tests_properties(${suite} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
