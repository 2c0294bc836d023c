hotplan_add_tests(sdk_tests abi_layout.cpp api_layout.cpp scalar_test.cpp
  types_test.cpp versions_test.cpp)
target_link_libraries(sdk_tests PRIVATE hotplan)

# Providers named "v1" and "v2", which differ only in the ABI version that they state.
foreach(version 1 2)
  set(provider sdk_provider_v${version})
  hotplan_add_provider_module(${provider} v${version} tests/sdk provider.cpp)
  target_compile_definitions(${provider} PRIVATE
    STATED_VERSION=${version} PROVIDER_NAME="v${version}")
  hotplan_compile_as_test(${provider})
  target_compile_definitions(sdk_tests PRIVATE PROVIDER_V${version}="$<TARGET_FILE:${provider}>")
  add_dependencies(sdk_tests ${provider})
endforeach()
