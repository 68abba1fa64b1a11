cmake_minimum_required(VERSION 3.22)
project(classify LANGUAGES CXX)

set(CNN_CIFAR_GIT "" CACHE STRING "A git URL to build cnn_cifar from, in place of an installed one")

if(CNN_CIFAR_GIT)
  include(FetchContent)
  FetchContent_Declare(cnn_cifar GIT_REPOSITORY ${CNN_CIFAR_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(cnn_cifar)
else()
  find_package(cnn_cifar 0.2 REQUIRED)
endif()

add_executable(classify main.cpp)
target_link_libraries(classify PRIVATE cnn::cnn)
