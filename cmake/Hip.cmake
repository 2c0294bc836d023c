# Sets HOTPLAN_HAVE_HIP_HEADERS, with which the AMD providers compile, and HOTPLAN_HAVE_HIP, with
# which they are linked and shipped too.

set(HOTPLAN_HAVE_HIP_HEADERS OFF)
set(HOTPLAN_HAVE_HIP OFF)
if(NOT HOTPLAN_HIP)
  return()
endif()

set(hotplan_rocm HINTS ${ROCM_PATH} ENV ROCM_PATH PATHS /opt/rocm)
find_path(HOTPLAN_HIP_INCLUDE_DIR hipblaslt/hipblaslt-ext.hpp ${hotplan_rocm} PATH_SUFFIXES include)
find_library(HOTPLAN_HIP_LIBRARY amdhip64 ${hotplan_rocm} PATH_SUFFIXES lib)
find_library(HOTPLAN_HIPBLASLT_LIBRARY hipblaslt ${hotplan_rocm} PATH_SUFFIXES lib)

if(EXISTS "${HOTPLAN_HIP_INCLUDE_DIR}/hip/hip_runtime_api.h")
  set(HOTPLAN_HAVE_HIP_HEADERS ON)
  add_library(hotplan_hip_headers INTERFACE)
  target_include_directories(hotplan_hip_headers SYSTEM INTERFACE ${HOTPLAN_HIP_INCLUDE_DIR})
  target_compile_definitions(hotplan_hip_headers INTERFACE __HIP_PLATFORM_AMD__)
else()
  unset(HOTPLAN_HIP_INCLUDE_DIR CACHE)
endif()
if(HOTPLAN_HAVE_HIP_HEADERS AND HOTPLAN_HIP_LIBRARY AND HOTPLAN_HIPBLASLT_LIBRARY)
  set(HOTPLAN_HAVE_HIP ON)
elseif(NOT HOTPLAN_HIP STREQUAL "AUTO")
  message(FATAL_ERROR "HOTPLAN_HIP is ${HOTPLAN_HIP}, but HIP or hipBLASLt was not found; set ROCM_PATH")
elseif(HOTPLAN_HAVE_HIP_HEADERS)
  message(STATUS "The AMD providers are only compiled: ROCm's libraries were not found")
else()
  message(STATUS "Building without the AMD providers: ROCm's headers were not found")
endif()

# hotplan_<name>_objects, which the tests link with a fake ROCm; and the provider, if there is a real one.
function(hotplan_add_hip_provider name)
  add_library(hotplan_${name}_objects OBJECT ${ARGN})
  target_link_libraries(hotplan_${name}_objects PUBLIC hotplan_private_sdk hotplan_hip_headers)
  if(HOTPLAN_HAVE_HIP)
    hotplan_add_provider(${name})
    string(TOUPPER ${name} upper)
    target_link_libraries(hotplan_${name} PRIVATE
      hotplan_${name}_objects ${HOTPLAN_${upper}_LIBRARY} ${HOTPLAN_HIP_LIBRARY})
    # Else CMake pads the run path with an empty entry, which means the working directory.
    set_target_properties(hotplan_${name} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  endif()
endfunction()
