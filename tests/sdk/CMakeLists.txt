add_executable(sdk_tests abi_layout.cpp scalar_test.cpp versions_test.cpp)
target_link_libraries(sdk_tests PRIVATE hotplan GTest::gtest_main)
target_compile_options(sdk_tests PRIVATE -O0)
gtest_discover_tests(sdk_tests DISCOVERY_MODE PRE_TEST)

# Providers named "v1" and "v2", which differ only in the ABI version that they state.
foreach(version 1 2)
  set(provider sdk_provider_v${version})
  hotplan_add_provider_module(${provider} v${version} tests/sdk provider.cpp)
  target_compile_definitions(${provider} PRIVATE
    STATED_VERSION=${version} PROVIDER_NAME="v${version}")
  target_compile_options(${provider} PRIVATE -O0)
  target_compile_definitions(sdk_tests PRIVATE PROVIDER_V${version}="$<TARGET_FILE:${provider}>")
  add_dependencies(sdk_tests ${provider})
endforeach()
