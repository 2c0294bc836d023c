set(fixtures ${CMAKE_CURRENT_SOURCE_DIR}/fixtures)

# A target built from these headers stands for a binary of that release.
add_library(headers_1_0 INTERFACE)
target_include_directories(headers_1_0 SYSTEM INTERFACE ${fixtures}/include)

add_library(client_1_0 OBJECT client.cpp)
target_link_libraries(client_1_0 PRIVATE headers_1_0)
target_compile_options(client_1_0 PRIVATE -O0 -Wno-missing-field-initializers)
add_executable(client_1_0_binary $<TARGET_OBJECTS:client_1_0>)
# Of two inline functions with one name, the linker keeps the first.
add_library(todays_ops OBJECT todays_ops.cpp)
target_link_libraries(todays_ops PRIVATE hotplan_sdk)
target_compile_options(todays_ops PRIVATE -O0)
add_executable(client_1_0_mixed $<TARGET_OBJECTS:todays_ops> $<TARGET_OBJECTS:client_1_0>)
add_executable(client_1_0_source client.cpp)
# A struct that has grown leaves its new members out of a list of the old ones.
target_compile_options(client_1_0_source PRIVATE -O0 -Wno-missing-field-initializers)
foreach(kind binary mixed source)
  target_link_libraries(client_1_0_${kind} PRIVATE hotplan)
  add_test(NAME Release1_0.TheClientRunsFrom_${kind} COMMAND client_1_0_${kind})
endforeach()

add_library(witness_1_0 SHARED witness.c)
target_link_libraries(witness_1_0 PRIVATE headers_1_0 Threads::Threads)
set_target_properties(witness_1_0 PROPERTIES
  C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(release_1_0_tests plan_file_test.cpp provider_test.cpp)
target_link_libraries(release_1_0_tests PRIVATE hotplan witness_1_0 GTest::gtest_main)
target_include_directories(release_1_0_tests SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(release_1_0_tests PRIVATE
  FIXTURE_FOLDER="${fixtures}" PROVIDER_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
hotplan_compile_as_test(release_1_0_tests)
# The plan file was tuned with two threads, and holds a choice that needs them.
gtest_discover_tests(release_1_0_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  PROPERTIES ENVIRONMENT OMP_NUM_THREADS=2)

function(add_released_provider name source headers)
  add_library(provider_1_0_${name} MODULE ${source})
  target_link_libraries(provider_1_0_${name} PRIVATE ${headers} witness_1_0)
  target_compile_definitions(provider_1_0_${name} PRIVATE ${ARGN})
  target_compile_options(provider_1_0_${name} PRIVATE -O0 -Wno-missing-field-initializers)
  set_target_properties(provider_1_0_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(release_1_0_tests provider_1_0_${name})
endfunction()

add_released_provider(c_abi1 provider.c headers_1_0 STATED_VERSION=1)
add_released_provider(c_abi2 provider.c headers_1_0 STATED_VERSION=2)
add_released_provider(c_recompiled provider.c hotplan_sdk STATED_VERSION=HOTPLAN_ABI_VERSION)
add_released_provider(sdk sdk_provider.cpp headers_1_0)
add_released_provider(sdk_recompiled sdk_provider.cpp hotplan_sdk)

add_test(NAME Release1_0.ItsSymbolsAreExported
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:hotplan>
    -DSYMBOLS=${fixtures}/symbols.txt -P ${CMAKE_CURRENT_SOURCE_DIR}/../symbols.cmake)

if(TARGET hotplan_cli AND NOT HOTPLAN_SANITIZE)
  add_test(NAME Release1_0.TheCommandKeepsItsFlagsKeysAndCandidates
    COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/command.py
      $<TARGET_FILE:hotplan_cli> ${fixtures}/command.txt)
endif()
