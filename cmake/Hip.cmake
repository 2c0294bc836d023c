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

if(NOT EXISTS "${HOTPLAN_HIP_INCLUDE_DIR}/hip/hip_runtime_api.h")
  unset(HOTPLAN_HIP_INCLUDE_DIR CACHE)
  hotplan_skip_or_fail(HOTPLAN_HIP "ROCm's headers were not found; set ROCM_PATH")
endif()
set(HOTPLAN_HAVE_HIP_HEADERS ON)
add_library(hotplan_hip_headers INTERFACE)
target_include_directories(hotplan_hip_headers SYSTEM INTERFACE ${HOTPLAN_HIP_INCLUDE_DIR})
target_compile_definitions(hotplan_hip_headers INTERFACE __HIP_PLATFORM_AMD__)

# hotplan_<name>_objects, which the tests link with a fake ROCm; and the provider, if there is a real one.
function(hotplan_add_hip_provider name)
  add_library(hotplan_${name}_objects OBJECT ${ARGN})
  target_link_libraries(hotplan_${name}_objects PUBLIC hotplan_private_sdk hotplan_hip_headers)
  if(HOTPLAN_HAVE_HIP)
    hotplan_add_provider(${name})
    string(TOUPPER ${name} upper)
    target_link_libraries(hotplan_${name} PRIVATE
      hotplan_${name}_objects ${HOTPLAN_${upper}_LIBRARY} ${HOTPLAN_HIP_LIBRARY})
  endif()
endfunction()

if(NOT HOTPLAN_HIP_LIBRARY OR NOT HOTPLAN_HIPBLASLT_LIBRARY)
  hotplan_skip_or_fail(HOTPLAN_HIP
    "ROCm's libraries were not found, so the AMD providers can only be compiled; set ROCM_PATH")
endif()
set(HOTPLAN_HAVE_HIP ON)
