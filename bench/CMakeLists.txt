add_subdirectory(cpu)
if(HOTPLAN_HAVE_CUDA AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/gpu/CMakeLists.txt)
  add_subdirectory(gpu)
endif()
