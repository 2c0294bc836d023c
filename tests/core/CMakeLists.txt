hotplan_add_tests(core_tests
  envelope_test.cpp
  line_test.cpp
  overlap_test.cpp
  tensor_test.cpp)
target_link_libraries(core_tests PRIVATE hotplan)
