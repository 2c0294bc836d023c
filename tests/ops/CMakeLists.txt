add_executable(hotplan_op_tests
  blas_test.cpp
  conformance_test.cpp
  cpu_threads_test.cpp
  gemm_bad_input_test.cpp
  gemm_test.cpp)
target_link_libraries(hotplan_op_tests PRIVATE hotplan GTest::gtest_main)
gtest_discover_tests(hotplan_op_tests DISCOVERY_MODE PRE_TEST)
