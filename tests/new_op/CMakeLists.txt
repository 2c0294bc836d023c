# The library with one more op, under the same file name in a folder of its own.
hotplan_add_library(hotplan_with_scan op.cpp)
target_compile_options(hotplan_with_scan PRIVATE -O0)
set_target_properties(hotplan_with_scan PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

hotplan_add_tests(new_op_tests new_op_test.cpp)
target_link_libraries(new_op_tests PRIVATE hotplan_with_scan)

foreach(name current released)
  set(provider scan_provider_${name})
  string(TOUPPER ${name} upper)
  hotplan_add_provider_module(${provider} ${name} tests/new_op provider.cpp)
  target_compile_definitions(${provider} PRIVATE AS_${upper})
  hotplan_compile_as_test(${provider})
  target_compile_definitions(new_op_tests PRIVATE PROVIDER_${upper}="$<TARGET_FILE:${provider}>")
  add_dependencies(new_op_tests ${provider})
endforeach()

# For tests/python/test_new_op.py.
if(TARGET hotplan_python)
  add_dependencies(hotplan_python hotplan_with_scan scan_provider_current)
endif()
