# Settings and helpers that every target shares.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the installed layout and relative paths, so that both can be moved.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow>")
if(HOTPLAN_WARNINGS_AS_ERRORS)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>")
endif()
if(HOTPLAN_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${HOTPLAN_SANITIZE};-fno-sanitize-recover=all;-fno-omit-frame-pointer>")
  add_link_options(-fsanitize=${HOTPLAN_SANITIZE})
endif()

# Ends the calling file for want of something: with a note if `option` is AUTO, else with an error.
macro(hotplan_skip_or_fail option reason)
  string(TOUPPER "${${option}}" hotplan_mode)
  if(NOT hotplan_mode STREQUAL "AUTO")
    message(FATAL_ERROR "${option} is ${${option}}, but ${reason}")
  endif()
  message(STATUS "Building without ${option}: ${reason}")
  return()
endmacro()

# Compiles the sources of each folder as one file, since most of a file's time goes to its headers.
# Their private names must then differ.
function(hotplan_merge_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${HOTPLAN_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source NORMALIZE OUTPUT_VARIABLE path)
    cmake_path(GET path PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# For the code of a hit. A vendor's launch leaves the CPU's caches cold, so fewer lines of code
# touched count for more than fewer instructions.
function(hotplan_optimize_hit_path target)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-plt>)
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT HOTPLAN_SANITIZE)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-flto=auto;-O2>)
    target_link_options(${target} PRIVATE -flto=auto)
  endif()
endfunction()

# The C ABI and the header-only SDK: all that a provider sees of hotplan.
add_library(hotplan_sdk INTERFACE)
add_library(hotplan::sdk ALIAS hotplan_sdk)
set_target_properties(hotplan_sdk PROPERTIES EXPORT_NAME sdk)
target_include_directories(hotplan_sdk INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# The same, with providers/common, for the providers in this tree.
add_library(hotplan_private_sdk INTERFACE)
target_include_directories(hotplan_private_sdk INTERFACE ${PROJECT_SOURCE_DIR}/providers)
target_link_libraries(hotplan_private_sdk INTERFACE hotplan_sdk)

# A loadable provider, <folder>/<name>.so, that exports its entry point and nothing else.
function(hotplan_add_provider_module target name folder)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE hotplan_private_sdk)
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/provider.map)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
endfunction()

# A shipped provider, as target hotplan_<name>. The library finds it in the folder beside itself.
function(hotplan_add_provider name)
  hotplan_add_provider_module(hotplan_${name} ${name} lib/hotplan ${ARGN})
  # Else CMake pads the run path with an empty entry, which means the working directory.
  set_target_properties(hotplan_${name} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  set_property(GLOBAL APPEND PROPERTY HOTPLAN_SHIPPED_PROVIDERS hotplan_${name})
  install(TARGETS hotplan_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/hotplan)
endfunction()
