add_executable(stress_tests failing_new.cpp model_test.cpp)
target_link_libraries(stress_tests PRIVATE mock_fixture GTest::gtest_main)
gtest_discover_tests(stress_tests DISCOVERY_MODE PRE_TEST)
