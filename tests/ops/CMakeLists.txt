find_package(OpenMP REQUIRED COMPONENTS CXX)

add_executable(op_tests
  attention_bad_input_test.cpp
  attention_test.cpp
  blas_test.cpp
  conformance_test.cpp
  contract_bad_input_test.cpp
  contract_test.cpp
  copy_test.cpp
  cpu_threads_test.cpp
  cpu_variants_test.cpp
  gemm_bad_input_test.cpp
  gemm_test.cpp
  lowering_test.cpp
  norm_bad_input_test.cpp
  norm_test.cpp)
set_source_files_properties(contract_bad_input_test.cpp lowering_test.cpp
  norm_bad_input_test.cpp norm_test.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(op_tests PRIVATE hotplan GTest::gtest_main OpenMP::OpenMP_CXX)
gtest_discover_tests(op_tests DISCOVERY_MODE PRE_TEST)
add_test(NAME CpuVariants.OnFiveThreads COMMAND op_tests --gtest_filter=CpuVariants.*)
set_tests_properties(CpuVariants.OnFiveThreads PROPERTIES ENVIRONMENT OMP_NUM_THREADS=5)
