# The vendor-neutral engine over a fake library, as a provider for the CPU.
hotplan_add_provider_module(fake_blaslt fake_blaslt tests/blaslt
  fake_library.cpp ${PROJECT_SOURCE_DIR}/providers/blaslt/engine/recipe.cpp)

add_executable(blaslt_tests engine_test.cpp)
target_link_libraries(blaslt_tests PRIVATE hotplan GTest::gtest_main)
target_compile_definitions(blaslt_tests PRIVATE FAKE_BLASLT="$<TARGET_FILE:fake_blaslt>")
target_compile_options(blaslt_tests PRIVATE -O0)
add_dependencies(blaslt_tests fake_blaslt)
gtest_discover_tests(blaslt_tests DISCOVERY_MODE PRE_TEST)
