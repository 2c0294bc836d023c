# The part of the engine that is not a template. It needs no GPU toolkit.
add_library(hotplan_blaslt_engine STATIC engine/recipe.cpp)
target_link_libraries(hotplan_blaslt_engine PUBLIC hotplan_private_sdk)

if(HOTPLAN_HAVE_CUDA)
  hotplan_add_provider(cublaslt
    cublaslt/descriptors.cpp
    cublaslt/library.cpp
    cublaslt/pass.cu
    cublaslt/provider.cpp)
  target_link_libraries(hotplan_cublaslt PRIVATE
    hotplan_blaslt_engine CUDA::cublasLt CUDA::cudart_static)
  hotplan_optimize_hit_path(hotplan_cublaslt)
endif()

if(HOTPLAN_HAVE_HIP_HEADERS)
  hotplan_add_hip_provider(hipblaslt hipblaslt/library.cpp hipblaslt/provider.cpp)
  target_link_libraries(hotplan_hipblaslt_objects PUBLIC hotplan_blaslt_engine)
endif()
