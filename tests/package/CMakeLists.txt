# Built here too, so that the example gets this tree's warnings and linters.
add_executable(example_dynamic_gemm ${PROJECT_SOURCE_DIR}/examples/dynamic_gemm.cpp)
target_link_libraries(example_dynamic_gemm PRIVATE hotplan::hotplan)
add_executable(example_plan_cache ${PROJECT_SOURCE_DIR}/examples/plan_cache.cpp)
target_link_libraries(example_plan_cache PRIVATE hotplan::hotplan)
add_executable(example_c_api ${PROJECT_SOURCE_DIR}/examples/c_api.c)
target_link_libraries(example_c_api PRIVATE hotplan::hotplan)
add_executable(example_cutensor_program ${PROJECT_SOURCE_DIR}/examples/cutensor_program.c)
target_link_libraries(example_cutensor_program PRIVATE cutensor)
if(HOTPLAN_HAVE_CUDA)
  target_compile_definitions(example_plan_cache PRIVATE EXAMPLES_WITH_CUDA)
  target_link_libraries(example_plan_cache PRIVATE CUDA::cudart_static)
endif()

# GCC warns of more when it optimizes under AddressSanitizer.
if(NOT HOTPLAN_SANITIZE)
  add_library(default_arguments OBJECT default_arguments.cpp)
  target_link_libraries(default_arguments PRIVATE hotplan::hotplan)
  target_compile_options(default_arguments PRIVATE -O2 -fsanitize=address)
endif()

function(hotplan_add_script_test name script)
  add_test(NAME Package.${name}
    COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:hotplan> ${ARGN}
      -P ${CMAKE_CURRENT_SOURCE_DIR}/${script})
endfunction()

hotplan_add_script_test(ExportsOnlyItsOwnSymbols exports.cmake -DNM=${CMAKE_NM})
hotplan_add_script_test(LinksNoGpuLibrary dependencies.cmake)
hotplan_add_script_test(RefusesAnNvccThatMiscompilesIt old_nvcc.cmake -DSOURCE=${PROJECT_SOURCE_DIR}
  -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/nvcc_scratch -DGENERATOR=${CMAKE_GENERATOR})
hotplan_add_script_test(ThePlanCacheExampleTunesOnlyOnce plan_cache.cmake
  -DEXAMPLE=$<TARGET_FILE:example_plan_cache> -DPLANS=${CMAKE_CURRENT_BINARY_DIR}/example.hotplan)

set(consumer_flags "")
if(HOTPLAN_SANITIZE)
  set(consumer_flags -fsanitize=${HOTPLAN_SANITIZE})
endif()
hotplan_add_script_test(WorksAfterInstallAndMove install.cmake
  -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR}
  -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/scratch -DGENERATOR=${CMAKE_GENERATOR}
  -DCOMPILER=${CMAKE_CXX_COMPILER} -DC_COMPILER=${CMAKE_C_COMPILER} -DFLAGS=${consumer_flags}
  -DLIBDIR=${CMAKE_INSTALL_LIBDIR} -DHAVE_CLI=${HOTPLAN_BUILD_CLI} -DHAVE_CUDA=${HOTPLAN_HAVE_CUDA})

hotplan_add_provider_module(example_provider example tests/package
  ${PROJECT_SOURCE_DIR}/examples/provider/rms_norm.c)
target_link_libraries(example_provider PRIVATE m)
if(HOTPLAN_BUILD_CLI)
  hotplan_add_script_test(TheExampleProviderBuildsAloneAndIsChosen example_provider.cmake
    -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR}
    -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/provider_scratch -DGENERATOR=${CMAKE_GENERATOR}
    -DCOMPILER=${CMAKE_CXX_COMPILER} -DC_COMPILER=${CMAKE_C_COMPILER})
  # Each install rewrites the build tree's manifest.
  set_tests_properties(Package.WorksAfterInstallAndMove
    Package.TheExampleProviderBuildsAloneAndIsChosen PROPERTIES RESOURCE_LOCK install)
endif()
