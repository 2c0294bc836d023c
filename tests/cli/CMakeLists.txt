if(NOT TARGET hotplan_cli)
  return()
endif()
find_package(nlohmann_json REQUIRED)

# It writes no output, so it stands for a provider whose results are wrong.
hotplan_add_provider_module(cli_null_provider null tests/cli/providers
  ${PROJECT_SOURCE_DIR}/bench/cpu/null_provider.cpp)
hotplan_compile_as_test(cli_null_provider)

hotplan_add_tests(cli_tests
  commands_test.cpp
  graph_test.cpp
  plans_test.cpp
  ranks_test.cpp
  run_test.cpp
  shell.cpp
  tune_test.cpp
  workload_test.cpp)
target_link_libraries(cli_tests PRIVATE GTest::gmock nlohmann_json::nlohmann_json)
target_compile_definitions(cli_tests PRIVATE
  HOTPLAN_CLI_DIR="$<TARGET_FILE_DIR:hotplan_cli>"
  HOTPLAN_NULL_PROVIDER="$<TARGET_FILE:cli_null_provider>"
  HOTPLAN_WORKLOADS="${PROJECT_SOURCE_DIR}/workloads")
add_dependencies(cli_tests hotplan_cli cli_null_provider)
