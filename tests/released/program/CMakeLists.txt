cmake_minimum_required(VERSION 3.22)
project(released_program LANGUAGES CXX)

find_package(cnn_cifar 0.1 REQUIRED)

add_executable(released_program main.cpp)
target_link_libraries(released_program PRIVATE cnn::cnn)
