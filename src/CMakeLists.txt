find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)

add_library(hotplan SHARED
  core/call_memo.cpp
  core/envelope.cpp
  core/fail.cpp
  core/files.cpp
  core/host_tensor.cpp
  core/interrupt.cpp
  core/invocation.cpp
  core/key.cpp
  core/layout_rule.cpp
  core/line_parser.cpp
  core/line_printer.cpp
  core/line_words.cpp
  core/log.cpp
  core/lowering.cpp
  core/op.cpp
  core/overlap.cpp
  core/problem.cpp
  core/process.cpp
  core/tensor.cpp
  runtime/abi_provider.cpp
  runtime/address_check.cpp
  runtime/captures.cpp
  runtime/device.cpp
  runtime/launcher.cpp
  runtime/lowered_plan.cpp
  runtime/lowering_provider.cpp
  runtime/provider.cpp
  runtime/provider_library.cpp
  runtime/provider_set.cpp
  runtime/read_mostly_mutex.cpp
  runtime/sharded.cpp
  runtime/streams.cpp
  runtime/worker.cpp
  sample/comparison.cpp
  sample/mirrored_buffer.cpp
  sample/runs_in_flight.cpp
  sample/sample_data.cpp
  planner/bucket_list.cpp
  planner/builder.cpp
  planner/calls.cpp
  planner/decisions.cpp
  planner/explain.cpp
  planner/families.cpp
  planner/file/format.cpp
  planner/file/plan_file_io.cpp
  planner/hot_table.cpp
  planner/kinds.cpp
  planner/plan_cache.cpp
  planner/plan_store.cpp
  planner/planner.cpp
  planner/plans.cpp
  planner/preparation.cpp
  planner/recorder.cpp
  planner/refiner.cpp
  planner/rounding.cpp
  planner/selector.cpp
  planner/tuning/ahead_of_time.cpp
  planner/tuning/scratch_runner.cpp
  planner/tuning/trial_schedule.cpp
  planner/tuning/tuner.cpp
  planner/tuning/tuning_job.cpp
  planner/tuning/workload.cpp
  ops/attention/attention.cpp
  ops/attention/cases.cpp
  ops/attention/reference.cpp
  ops/batch_norm/batch_norm.cpp
  ops/batch_norm/reference.cpp
  ops/contract/cases.cpp
  ops/contract/contract.cpp
  ops/contract/lowerings.cpp
  ops/contract/reference.cpp
  ops/contract/spec.cpp
  ops/copy/copy.cpp
  ops/copy/reference.cpp
  ops/gemm/arrangement.cpp
  ops/gemm/cases.cpp
  ops/gemm/gemm.cpp
  ops/gemm/lowerings.cpp
  ops/gemm/reference.cpp
  ops/gemm/step.cpp
  ops/norm/norm.cpp
  ops/norm/reference.cpp
  ops/registry.cpp
  graph/compiled.cpp
  graph/execution.cpp
  graph/expression.cpp
  graph/graph_data.cpp
  graph/graph_reader.cpp
  graph/graph_writer.cpp
  graph/placement.cpp
  graph/program_sample.cpp
  graph/shapes.cpp
  graph/sweep.cpp
  plugin/instance.cpp
  plugin/lineage.cpp
  plugin/plugin_format.cpp
  plugin/sharing.cpp
  plugin/variant.cpp
  api/conformance.cpp
  api/context.cpp
  api/contract.cpp
  api/graph.cpp
  api/plan_file.cpp
  api/plugin.cpp
  api/problem.cpp
  api/program.cpp
  api/reports.cpp
  api/sample.cpp
  api/tune.cpp)
add_library(hotplan::hotplan ALIAS hotplan)

target_compile_features(hotplan PUBLIC cxx_std_20)
target_include_directories(hotplan PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(hotplan SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(hotplan
  PUBLIC hotplan_sdk
  PRIVATE hotplan_private_sdk hotplan_cpu fmt::fmt nlohmann_json::nlohmann_json
    Threads::Threads ${CMAKE_DL_LIBS})
# nodelete: exit hooks and the drivers' callbacks point into the library.
target_link_options(hotplan PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/library.map LINKER:-z,nodelete)
set_target_properties(hotplan PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
hotplan_optimize_hit_path(hotplan)

if(HOTPLAN_SANITIZE AND NOT HOTPLAN_FUZZ)
  # Only the loops over elements repay the optimizer's time. They stay apart, as the ops share names.
  get_target_property(loops hotplan SOURCES)
  list(FILTER loops INCLUDE REGEX "^(ops/|sample/|core/host_tensor)")
  set_source_files_properties(${loops} PROPERTIES COMPILE_OPTIONS -O1 SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_options(hotplan PRIVATE -O0)
  hotplan_merge_sources(hotplan)
endif()
