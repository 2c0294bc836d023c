set_directory_properties(PROPERTIES LABELS gpu)

set(cuda_provider ${PROJECT_SOURCE_DIR}/providers/cuda)
add_library(sm90_gemm OBJECT
  sm90_gemm.cu ${cuda_provider}/sm90/tensor_map.cpp ${cuda_provider}/device/driver.cpp)
hotplan_compile_for_hopper(sm90_gemm)
target_link_libraries(sm90_gemm PRIVATE hotplan_private_sdk CUDA::cudart_static ${CMAKE_DL_LIBS})

hotplan_add_tests(gpu_tests
  asynchrony_test.cpp
  attention_test.cpp
  attention_planning_test.cpp
  capture_test.cpp
  conformance_test.cpp
  contract_test.cpp
  copy_test.cpp
  device_test.cpp
  extreme_values_test.cpp
  field_test.cpp
  gemm_kernels_test.cpp
  gemm_test.cpp
  planning_test.cpp
  program_test.cpp
  sm90_test.cpp
  tensor_algebra_test.cpp
  tuning_test.cpp
  varlen_attention_test.cpp
  workspace_test.cpp)
target_include_directories(gpu_tests PRIVATE . ${PROJECT_SOURCE_DIR}/providers)
target_link_libraries(gpu_tests PRIVATE hotplan sm90_gemm CUDA::cudart_static fmt::fmt Threads::Threads
  ${CMAKE_DL_LIBS})
target_compile_definitions(gpu_tests PRIVATE HOTPLAN_WORKLOADS="${PROJECT_SOURCE_DIR}/workloads"
  HOTPLAN_HAVE_CUDNN=$<BOOL:${HOTPLAN_HAVE_CUDNN}>)

# Alone, since it watches the device's free memory.
add_executable(gpu_soak soak/main.cpp soak/replays.cpp)
target_include_directories(gpu_soak PRIVATE . ${PROJECT_SOURCE_DIR}/providers)
target_link_libraries(gpu_soak PRIVATE c_caller hotplan CUDA::cudart_static Threads::Threads)
hotplan_compile_as_test(gpu_soak)
add_test(NAME Soak.AMillionCallsAreRightAndMemoryLevelsOff COMMAND gpu_soak)
set_tests_properties(Soak.AMillionCallsAreRightAndMemoryLevelsOff PROPERTIES
  RUN_SERIAL ON SKIP_RETURN_CODE 77)
