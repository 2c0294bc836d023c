find_package(OpenMP REQUIRED COMPONENTS CXX)

add_executable(op_tests
  attention_bad_input_test.cpp
  attention_test.cpp
  blas_test.cpp
  conformance_test.cpp
  cpu_threads_test.cpp
  gemm_bad_input_test.cpp
  gemm_test.cpp)
target_link_libraries(op_tests PRIVATE hotplan GTest::gtest_main OpenMP::OpenMP_CXX)
gtest_discover_tests(op_tests DISCOVERY_MODE PRE_TEST)
