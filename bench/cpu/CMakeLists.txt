hotplan_add_provider_module(bench_null_provider null bench/providers null_provider.cpp)

function(hotplan_add_cpu_benchmark name)
  add_executable(bench_${name} ${name}.cpp ${ARGN})
  target_link_libraries(bench_${name} PRIVATE hotplan::hotplan fmt::fmt Threads::Threads)
  target_compile_definitions(bench_${name} PRIVATE
    HOTPLAN_NULL_PROVIDER="$<TARGET_FILE:bench_null_provider>")
  add_dependencies(bench_${name} bench_null_provider)
endfunction()

hotplan_add_cpu_benchmark(cblas_ratio)
target_link_libraries(bench_cblas_ratio PRIVATE hotplan_cblas)
hotplan_add_cpu_benchmark(hit_cost allocations.cpp)
hotplan_add_cpu_benchmark(million_shapes)
hotplan_add_cpu_benchmark(plan_file)
hotplan_add_cpu_benchmark(prepare_cost)
hotplan_add_cpu_benchmark(program_cost allocations.cpp)
