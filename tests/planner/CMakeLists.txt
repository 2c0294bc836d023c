hotplan_add_tests(planner_tests
  bucket_test.cpp
  cache_test.cpp
  choice_test.cpp
  crowding_test.cpp
  determinism_test.cpp
  prepare_test.cpp
  refinement_test.cpp
  threads_test.cpp)
target_link_libraries(planner_tests PRIVATE mock_fixture)

# On its own, because it replaces operator new.
hotplan_add_tests(allocation_tests allocation_test.cpp)
target_link_libraries(allocation_tests PRIVATE mock_fixture)
