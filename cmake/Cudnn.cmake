# Sets HOTPLAN_HAVE_CUDNN and, if it is true, defines hotplan_cudnn_library.

set(HOTPLAN_HAVE_CUDNN OFF)
if(NOT HOTPLAN_HAVE_CUDA OR NOT HOTPLAN_CUDNN)
  return()
endif()

# cuDNN and its frontend often come as wheels: the project's own, or those of the Python at hand.
file(GLOB hotplan_site_packages ${PROJECT_SOURCE_DIR}/.venv/lib/python3*/site-packages)
find_package(Python3 QUIET COMPONENTS Interpreter)
list(APPEND hotplan_site_packages ${Python3_SITEARCH})
list(TRANSFORM hotplan_site_packages APPEND /nvidia/cudnn OUTPUT_VARIABLE hotplan_cudnn_wheels)

find_path(HOTPLAN_CUDNN_INCLUDE_DIR cudnn.h
  HINTS ${CUDNN_ROOT} ENV CUDNN_ROOT ${CUDAToolkit_INCLUDE_DIRS}
  PATHS ${hotplan_cudnn_wheels} PATH_SUFFIXES include)
# A wheel has no link without the version.
find_library(HOTPLAN_CUDNN_LIBRARY NAMES libcudnn.so.9
  HINTS ${CUDNN_ROOT} ENV CUDNN_ROOT ${CUDAToolkit_LIBRARY_DIR}
  PATHS ${hotplan_cudnn_wheels} PATH_SUFFIXES lib lib64)
find_path(HOTPLAN_CUDNN_FRONTEND_DIR cudnn_frontend.h
  HINTS ${hotplan_site_packages} PATH_SUFFIXES include)

foreach(part INCLUDE_DIR LIBRARY FRONTEND_DIR)
  if(NOT HOTPLAN_CUDNN_${part})
    hotplan_skip_or_fail(HOTPLAN_CUDNN "HOTPLAN_CUDNN_${part} was not found")
  endif()
endforeach()

add_library(hotplan_cudnn_library INTERFACE)
target_include_directories(hotplan_cudnn_library SYSTEM INTERFACE ${HOTPLAN_CUDNN_INCLUDE_DIR})
target_link_libraries(hotplan_cudnn_library INTERFACE
  ${HOTPLAN_CUDNN_LIBRARY} CUDA::nvrtc CUDA::cudart_static)
set(HOTPLAN_HAVE_CUDNN ON)
