# cnn_embed(<target> <name> <folder> <globs>...) lets the target include "<name>.inc": a list of
# {"path below the folder", "text"} pairs, remade whenever one of the files changes.
function(cnn_embed target name folder)
  set(root ${PROJECT_SOURCE_DIR}/${folder})
  list(TRANSFORM ARGN PREPEND ${root}/)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${root} ${ARGN})

  set(pairs "")
  foreach(path IN LISTS files)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${root}/${path})
    file(READ ${root}/${path} text)
    string(APPEND pairs "{\"${path}\", R\"embedded(${text})embedded\"},\n")
  endforeach()

  set(embedded ${PROJECT_BINARY_DIR}/embedded)
  file(WRITE ${embedded}/${name}.new "${pairs}")
  file(COPY_FILE ${embedded}/${name}.new ${embedded}/${name}.inc ONLY_IF_DIFFERENT)
  target_include_directories(${target} PRIVATE ${embedded})
endfunction()
