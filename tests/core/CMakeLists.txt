add_executable(core_tests
  envelope_test.cpp
  line_test.cpp
  overlap_test.cpp
  tensor_test.cpp)
target_link_libraries(core_tests PRIVATE hotplan GTest::gtest_main)
gtest_discover_tests(core_tests DISCOVERY_MODE PRE_TEST)
