find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)

add_executable(hotplan_cli
  check.cpp
  checkpoints.cpp
  common.cpp
  explain.cpp
  graph_workload.cpp
  info.cpp
  interruption.cpp
  launcher.cpp
  main.cpp
  measure.cpp
  output.cpp
  plans.cpp
  progress.cpp
  run.cpp
  run_report.cpp
  subprocess.cpp
  tune.cpp
  tune_report.cpp
  workload.cpp)
set_target_properties(hotplan_cli PROPERTIES OUTPUT_NAME hotplan)
target_link_libraries(hotplan_cli
  PRIVATE hotplan::hotplan CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
# Nothing here is hot, and CLI11 and the JSON library take twice as long to compile at -O3.
target_compile_options(hotplan_cli PRIVATE $<$<CONFIG:Release>:-O1>)
if(HOTPLAN_SANITIZE)
  target_compile_options(hotplan_cli PRIVATE -O0)
endif()
hotplan_merge_sources(hotplan_cli)
