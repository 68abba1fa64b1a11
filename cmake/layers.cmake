# cnn_layer(<name> USES <targets>... [PRIVATELY <targets>...]) makes the target cnn_<name> from
# src/<name>. Its headers are reachable only through a link in a folder of its own, so a layer that
# includes one it does not use fails to compile.
function(cnn_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;PRIVATELY")
  set(folder ${PROJECT_SOURCE_DIR}/src/${name})
  set(headers ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${folder} ${headers}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(WIN32)
    list(FILTER sources EXCLUDE REGEX "/linux/[^/]*$")
  else()
    list(FILTER sources EXCLUDE REGEX "/windows/[^/]*$")
  endif()
  add_library(cnn_${name} OBJECT ${sources})
  target_include_directories(cnn_${name} PUBLIC ${headers} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(cnn_${name} PUBLIC ${layer_USES} PRIVATE ${layer_PRIVATELY})
  set(cnn_layers ${cnn_layers} cnn_${name} PARENT_SCOPE)
endfunction()
