hotplan_add_provider(cuda
  provider.cpp
  attention/arguments.cpp
  attention/decode.cu
  attention/flash.cu
  attention/general.cu
  device/allocator.cpp
  device/device.cpp
  device/driver.cpp
  device/reach.cpp
  device/table.cpp
  gemm/general.cu)
target_link_libraries(hotplan_cuda PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
hotplan_optimize_hit_path(hotplan_cuda)
