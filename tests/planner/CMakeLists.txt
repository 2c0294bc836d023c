add_executable(planner_tests
  bucket_test.cpp
  cache_test.cpp
  choice_test.cpp
  determinism_test.cpp
  prepare_test.cpp
  refinement_test.cpp
  threads_test.cpp)
target_link_libraries(planner_tests PRIVATE mock_fixture GTest::gtest_main)
gtest_discover_tests(planner_tests DISCOVERY_MODE PRE_TEST)

# On its own, because it replaces operator new.
add_executable(allocation_tests allocation_test.cpp)
target_link_libraries(allocation_tests PRIVATE mock_fixture GTest::gtest_main)
gtest_discover_tests(allocation_tests DISCOVERY_MODE PRE_TEST)
