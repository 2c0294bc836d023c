add_executable(gpu_tests
  asynchrony_test.cpp
  attention_test.cpp
  attention_planning_test.cpp
  capture_test.cpp
  conformance_test.cpp
  contract_test.cpp
  device_test.cpp
  gemm_test.cpp
  planning_test.cpp
  program_test.cpp
  tuning_test.cpp
  workspace_test.cpp)
target_include_directories(gpu_tests PRIVATE . ${PROJECT_SOURCE_DIR}/providers)
target_link_libraries(gpu_tests PRIVATE
  hotplan CUDA::cudart_static GTest::gtest_main Threads::Threads)
target_compile_definitions(gpu_tests PRIVATE HOTPLAN_WORKLOADS="${PROJECT_SOURCE_DIR}/workloads"
  HOTPLAN_HAVE_CUDNN=$<BOOL:${HOTPLAN_HAVE_CUDNN}>)
target_compile_options(gpu_tests PRIVATE -O0)
gtest_discover_tests(gpu_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS gpu)
