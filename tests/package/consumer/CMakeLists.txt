# Builds a program and a provider from nothing but an installed hotplan.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(hotplan REQUIRED)
add_subdirectory(${HOTPLAN_SOURCE}/examples examples)

add_library(null MODULE ${HOTPLAN_SOURCE}/bench/cpu/null_provider.cpp)
set_target_properties(null PROPERTIES PREFIX "")
target_link_libraries(null PRIVATE hotplan::sdk)
