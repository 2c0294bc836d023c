add_executable(bench_gemm_gpu gemm.cpp gemm_experiments.cpp cublaslt_peer.cpp)
target_include_directories(bench_gemm_gpu PRIVATE
  ${PROJECT_SOURCE_DIR}/providers ${PROJECT_SOURCE_DIR}/tests/gpu)
target_link_libraries(bench_gemm_gpu PRIVATE
  hotplan CUDA::cublasLt CUDA::cudart_static Threads::Threads)
