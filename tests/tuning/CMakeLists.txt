hotplan_add_tests(tuning_tests
  exhaustive_test.cpp
  incremental_test.cpp
  interrupt_test.cpp
  wrong_candidate_test.cpp)
target_link_libraries(tuning_tests PRIVATE mock_fixture)
