include(${PROJECT_SOURCE_DIR}/cmake/Cblas.cmake)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(hotplan_cpu STATIC
  blas.cpp
  device.cpp
  entry.cpp
  fewer_threads.cpp
  matrix.cpp
  threads.cpp
  attention/absorbed_keys.cpp
  attention/general.cpp
  attention/kernel.cpp
  attention/mask.cpp
  attention/operands.cpp
  attention/schedule.cpp
  attention/softmax.cpp
  attention/tiled.cpp
  batch_norm/general.cpp
  batch_norm/kernels.cpp
  batch_norm/positions.cpp
  contract/cblas.cpp
  contract/direct.cpp
  copy/general.cpp
  gemm/batched.cpp
  gemm/bf16_panel.cpp
  gemm/cblas.cpp
  gemm/direct.cpp
  gemm/epilogue.cpp
  gemm/general.cpp
  gemm/operands.cpp
  gemm/packed.cpp
  gemm/tile.cpp
  gemm/tiny.cpp
  norm/general.cpp)
target_link_libraries(hotplan_cpu
  PUBLIC hotplan_private_sdk
  PRIVATE hotplan_cblas OpenMP::OpenMP_CXX Threads::Threads)
# Loops with selects vectorize only without trapping math, which changes no value. Vectors cross no
# call between instruction sets, so the notes about their calling convention do not apply.
target_compile_options(hotplan_cpu PRIVATE -fno-trapping-math -ffp-contract=fast -Wno-psabi)
