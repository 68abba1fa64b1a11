# The program, the library and its files find each other by relative paths, so an installed tree can
# be moved. That is why the folders are not GNUInstallDirs', whose depth varies.
install(TARGETS cnn_cifar DESTINATION bin)
install(TARGETS cnn EXPORT cnn_cifar LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY ${cnn_share} DESTINATION share)
install(FILES LICENSE DESTINATION share/doc/cnn_cifar)
install(FILES data/README.md DESTINATION share/doc/cnn_cifar RENAME sample.md)
if(SKBUILD)
  return()
endif()

install(DIRECTORY include/cnn DESTINATION include)
install(EXPORT cnn_cifar NAMESPACE cnn:: FILE cnn_cifarConfig.cmake DESTINATION lib/cmake/cnn_cifar)
include(CMakePackageConfigHelpers)
# A program written against one release builds against every later one.
write_basic_package_version_file(cnn_cifarConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/cnn_cifarConfigVersion.cmake DESTINATION lib/cmake/cnn_cifar)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The cnn_cifar project")
  set(CPACK_DEBIAN_PACKAGE_NAME cnn-cifar)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
  include(CPack)
endif()
