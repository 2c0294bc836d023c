hotplan_add_provider(cuda
  provider.cpp
  attention/arguments.cpp
  attention/decode/plan.cu
  attention/flash/plan.cu
  attention/general.cu
  attention/hopper/plan.cu
  attention/mask_scan.cu
  attention/merge.cu
  attention/passes.cpp
  attention/scheduler.cu
  attention/split_model.cpp
  batch_norm/normalize.cu
  batch_norm/plans.cpp
  batch_norm/train.cu
  contract/direct.cu
  contract/dots.cu
  contract/small_tiles.cu
  contract/tiling.cpp
  copy/box.cpp
  copy/general.cu
  copy/runs.cpp
  copy/tiled.cu
  copy/tiling.cpp
  device/addressability.cpp
  device/device.cpp
  device/driver.cpp
  device/table.cpp
  gemm/as_contraction.cpp
  gemm/general.cu
  norm/norm.cu
  sm90/tensor_map.cpp)

add_library(hotplan_cuda_hopper OBJECT
  attention/hopper/masked.cu attention/hopper/unmasked.cu copy/chunked.cu)
hotplan_compile_for_hopper(hotplan_cuda_hopper)
target_link_libraries(hotplan_cuda_hopper PRIVATE hotplan_private_sdk)

target_link_libraries(hotplan_cuda PRIVATE hotplan_cuda_hopper CUDA::cudart_static ${CMAKE_DL_LIBS})
hotplan_optimize_hit_path(hotplan_cuda)
