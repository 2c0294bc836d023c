# Sets HOTPLAN_HAVE_CUDA and, if it is true, enables the CUDA language and finds the toolkit.

set(HOTPLAN_HAVE_CUDA OFF)
set(HOTPLAN_CUDA_VERSION 0) # Such as 13000.
if(NOT HOTPLAN_CUDA)
  return()
endif()

if(CMAKE_CUDA_COMPILER)
  set(hotplan_nvcc ${CMAKE_CUDA_COMPILER})
else()
  find_program(hotplan_nvcc NAMES $ENV{CUDACXX} nvcc NO_CACHE
    HINTS ${CUDAToolkit_ROOT} PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(NOT hotplan_nvcc)
  hotplan_skip_or_fail(HOTPLAN_CUDA "nvcc is neither on PATH nor in /usr/local/cuda/bin")
endif()
execute_process(COMMAND ${hotplan_nvcc} --version OUTPUT_VARIABLE hotplan_nvcc_banner)
# That of 12.0 silently drops the members of a designated initializer that follow a skipped one.
if(NOT hotplan_nvcc_banner MATCHES "release ([0-9.]+)" OR CMAKE_MATCH_1 VERSION_LESS 12.1)
  hotplan_skip_or_fail(HOTPLAN_CUDA
    "${hotplan_nvcc} is not from CUDA 12.1 or later, and older ones miscompile hotplan")
endif()

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${hotplan_nvcc} CACHE FILEPATH "CUDA compiler")
endif()

# For each GPU of this machine, the newest architecture up to its own that nvcc knows.
function(hotplan_architectures_at_hand result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE gpus ERROR_QUIET)
  execute_process(COMMAND ${hotplan_nvcc} --list-gpu-arch OUTPUT_VARIABLE known)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]\n" gpus "${gpus}")
  string(REGEX MATCHALL "[0-9]+" known "${known}")
  list(SORT known COMPARE NATURAL ORDER DESCENDING)
  set(chosen "")
  foreach(gpu ${gpus})
    string(REGEX REPLACE "[.\n]" "" gpu ${gpu})
    foreach(architecture ${known})
      if(architecture LESS_EQUAL gpu AND architecture GREATER_EQUAL 80)
        list(APPEND chosen ${architecture})
        break()
      endif()
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES chosen)
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  hotplan_architectures_at_hand(hotplan_architectures)
  if(NOT hotplan_architectures)
    set(hotplan_architectures 80-real 90)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES "${hotplan_architectures}" CACHE STRING "CUDA architectures")
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
math(EXPR HOTPLAN_CUDA_VERSION "${CUDAToolkit_VERSION_MAJOR} * 1000 + ${CUDAToolkit_VERSION_MINOR} * 10")
message(STATUS "Building for the CUDA architectures ${CMAKE_CUDA_ARCHITECTURES}")

if(CMAKE_VERSION VERSION_LESS 3.25.2) # It does not know that nvcc has C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
set(CMAKE_CUDA_EXTENSIONS OFF)

# No -Wpedantic: it objects to the line directives in nvcc's own output.
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-Wshadow>")
if(HOTPLAN_WARNINGS_AS_ERRORS)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;-Xcompiler=-Werror>")
endif()
set(HOTPLAN_HAVE_CUDA ON)

# WGMMA exists on this one architecture, whatever the others are.
function(hotplan_compile_for_hopper target)
  set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:-gencode=arch=compute_90a,code=sm_90a>")
endfunction()
