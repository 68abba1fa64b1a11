# Windows looks for a program's libraries beside it.
if(WIN32)
  set(cnn_library_folder bin)
  set(cnn_program_folder ${PROJECT_BINARY_DIR}/bin)
else()
  set(cnn_library_folder lib)
  set(cnn_program_folder ${PROJECT_BINARY_DIR})
endif()

add_library(cnn SHARED)
add_library(cnn::cnn ALIAS cnn)
target_link_libraries(cnn PRIVATE ${cnn_layers})
target_include_directories(cnn PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(cnn PUBLIC cxx_std_20)

set(cnn_exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
if(MINGW)
  list(TRANSFORM cnn_layers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE cnn_objects)
  add_custom_command(
    OUTPUT cnn.def DEPENDS ${cnn_objects} ${cnn_layers} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${cnn_objects}" -DOUTPUT=cnn.def
            -DHEADERS=${PROJECT_SOURCE_DIR}/include/cnn -P ${CMAKE_CURRENT_LIST_DIR}/windows/exports.cmake)
  target_sources(cnn PRIVATE ${PROJECT_BINARY_DIR}/cnn.def)
elseif(NOT MSVC)
  target_link_options(cnn PRIVATE LINKER:--version-script=${cnn_exports})
endif()
set_target_properties(cnn PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                                     RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                                     WINDOWS_EXPORT_ALL_SYMBOLS "${MSVC}" LINK_DEPENDS ${cnn_exports})

# A minor release may add members to the public structs. A wheel cannot hold the link to a
# versioned name, and its library serves that wheel alone.
if(NOT SKBUILD)
  set_target_properties(cnn PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
