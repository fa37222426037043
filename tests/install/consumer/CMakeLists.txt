cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

find_package(stele REQUIRED)
add_executable(consumer consumer.cc)
target_link_libraries(consumer PRIVATE stele::store)
