find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)

# An op registers itself, so a folder is all that it takes.
file(GLOB ops RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ops/*/*.cpp)

add_library(hotplan_objects OBJECT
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
  runtime/kernel_code.cpp
  runtime/kernel_warning.cpp
  runtime/launcher.cpp
  runtime/lowered_plan.cpp
  runtime/lowering_provider.cpp
  runtime/provider.cpp
  runtime/provider_library.cpp
  runtime/provider_set.cpp
  runtime/read_mostly_mutex.cpp
  runtime/sharded.cpp
  runtime/streams.cpp
  runtime/support.cpp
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
  ${ops}
  einsum/labelling.cpp
  einsum/order.cpp
  einsum/passes.cpp
  einsum/rearranging.cpp
  einsum/schedule.cpp
  graph/compiled.cpp
  graph/execution.cpp
  graph/expression.cpp
  graph/fusion/epilogue.cpp
  graph/fusion/geometry.cpp
  graph/fusion/norm_into_gemm.cpp
  graph/fusion/residual_into_norm.cpp
  graph/fusion/rewriter.cpp
  graph/fusion/rope_and_scatter.cpp
  graph/graph_data.cpp
  graph/graph_reader.cpp
  graph/graph_version.cpp
  graph/graph_writer.cpp
  graph/passes.cpp
  graph/placement.cpp
  graph/program_sample.cpp
  graph/shapes.cpp
  graph/step_report.cpp
  graph/sweep.cpp
  plugin/instance.cpp
  plugin/lineage.cpp
  plugin/plugin_format.cpp
  plugin/sharing.cpp
  plugin/variant.cpp
  c_api/arguments.cpp
  c_api/boundary.cpp
  c_api/context.cpp
  c_api/einsum.cpp
  c_api/ops.cpp
  c_api/program.cpp
  api/conformance.cpp
  api/context.cpp
  api/einsum.cpp
  api/graph.cpp
  api/notations.cpp
  api/plan_file.cpp
  api/plugin.cpp
  api/problem.cpp
  api/program.cpp
  api/reports.cpp
  api/sample.cpp
  api/signature.cpp
  api/tune.cpp)
target_include_directories(hotplan_objects PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(hotplan_objects PUBLIC HOTPLAN_VERSION="${PROJECT_VERSION}")
target_include_directories(hotplan_objects SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(hotplan_objects PUBLIC hotplan_private_sdk hotplan_cpu fmt::fmt
  nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
hotplan_optimize_hit_path(hotplan_objects)

# The loops over elements stay apart, as the ops share names.
get_target_property(loops hotplan_objects SOURCES)
list(FILTER loops INCLUDE REGEX "^(ops/|einsum/|sample/|core/host_tensor)")
set_source_files_properties(${loops} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(NOT HOTPLAN_FUZZ)
  hotplan_merge_sources(hotplan_objects)
endif()
if(HOTPLAN_SANITIZE AND NOT HOTPLAN_FUZZ)
  # Only those repay the optimizer's time.
  set_source_files_properties(${loops} PROPERTIES COMPILE_OPTIONS -O1)
  target_compile_options(hotplan_objects PRIVATE -O0)
endif()

string(REPLACE ";" "," architectures "${CMAKE_CUDA_ARCHITECTURES}")
set_source_files_properties(runtime/kernel_warning.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_DEFINITIONS
  "HOTPLAN_CUDA_ARCHITECTURES=\"${architectures}\";HOTPLAN_CUDA_VERSION=${HOTPLAN_CUDA_VERSION}")

# The library, with the ops of any further sources. The tests link a second one.
function(hotplan_add_library target)
  add_library(${target} SHARED ${ARGN})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_link_libraries(${target} PUBLIC hotplan_sdk PRIVATE hotplan_objects)
  # nodelete: exit hooks and the drivers' callbacks point into the library.
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/library.map LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME hotplan VERSION ${PROJECT_VERSION} SOVERSION 1)
  hotplan_optimize_hit_path(${target})
endfunction()

hotplan_add_library(hotplan)
add_library(hotplan::hotplan ALIAS hotplan)
