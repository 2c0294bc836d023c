include_directories(.)

add_subdirectory(cpu)
if(HOTPLAN_HAVE_CUDA)
  add_subdirectory(gpu)
endif()
