# cnn_embed(<target> <name> <globs>...) lets the target include "<name>.inc": a list of
# {"file name", "text"} pairs, remade whenever one of the files changes.
function(cnn_embed target name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})

  set(pairs "")
  foreach(path IN LISTS files)
    cmake_path(GET path FILENAME file_name)
    file(READ ${path} text)
    string(APPEND pairs "{\"${file_name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()

  set(folder ${PROJECT_BINARY_DIR}/embedded)
  file(WRITE ${folder}/${name}.new "${pairs}")
  file(COPY_FILE ${folder}/${name}.new ${folder}/${name}.inc ONLY_IF_DIFFERENT)
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
