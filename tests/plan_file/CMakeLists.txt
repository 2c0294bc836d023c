hotplan_add_tests(plan_file_tests
  access_test.cpp bad_file_test.cpp restart_test.cpp save_test.cpp writers_test.cpp)
target_link_libraries(plan_file_tests PRIVATE mock_fixture)
target_include_directories(plan_file_tests SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(plan_file_tests PRIVATE
  FIXTURE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
