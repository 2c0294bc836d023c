hotplan_add_provider(cuda
  provider.cpp
  attention/arguments.cpp
  attention/decode.cu
  attention/flash.cu
  attention/general.cu
  batch_norm/normalize.cu
  batch_norm/plans.cpp
  batch_norm/train.cu
  device/allocator.cpp
  device/device.cpp
  device/driver.cpp
  device/reach.cpp
  device/table.cpp
  gemm/general.cu
  norm/norm.cu)
target_link_libraries(hotplan_cuda PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
hotplan_optimize_hit_path(hotplan_cuda)
