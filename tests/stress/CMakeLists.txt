add_library(c_caller STATIC ../support/c_caller.cpp)
target_link_libraries(c_caller PUBLIC cutensor hotplan)
hotplan_compile_as_test(c_caller)

hotplan_add_tests(stress_tests failing_new.cpp model_test.cpp)
target_link_libraries(stress_tests PRIVATE c_caller mock_fixture)
