# A project of its own, built against an installed hotplan:
#   cmake -S examples/provider -B build/provider -DCMAKE_PREFIX_PATH=<prefix>
#   cmake --build build/provider
cmake_minimum_required(VERSION 3.22)
project(hotplan_example_provider LANGUAGES C)

find_package(hotplan 1.0 REQUIRED)

add_library(example MODULE rms_norm.c)
set_target_properties(example PROPERTIES PREFIX "" C_STANDARD 11 C_VISIBILITY_PRESET hidden)
# hotplan::sdk is headers only: a provider does not link the library.
target_link_libraries(example PRIVATE hotplan::sdk m)
