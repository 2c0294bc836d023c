# The vendor-neutral engine over a fake library, as a provider for the CPU.
hotplan_add_provider_module(fake_blaslt fake_blaslt tests/blaslt
  fake_library.cpp ${PROJECT_SOURCE_DIR}/providers/blaslt/engine/recipe.cpp)
hotplan_compile_as_test(fake_blaslt)

hotplan_add_tests(blaslt_tests engine_test.cpp)
target_link_libraries(blaslt_tests PRIVATE hotplan)
target_compile_definitions(blaslt_tests PRIVATE FAKE_BLASLT="$<TARGET_FILE:fake_blaslt>")
add_dependencies(blaslt_tests fake_blaslt)
