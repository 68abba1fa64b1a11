# The library looks for its model and sample in ../share/cnn_cifar, so the build tree has them there.
set(cnn_share ${PROJECT_BINARY_DIR}/share/cnn_cifar)

# cnn_bundle(<folder> <globs>...) copies the files that match, keeping their paths below the folder.
function(cnn_bundle folder)
  set(root ${PROJECT_SOURCE_DIR}/${folder})
  list(TRANSFORM ARGN PREPEND ${root}/)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${root} ${ARGN})
  foreach(file IN LISTS files)
    configure_file(${root}/${file} ${cnn_share}/${file} COPYONLY)
  endforeach()
endfunction()

cnn_bundle(models *.json *.safetensors)
cnn_bundle(data *.png)
