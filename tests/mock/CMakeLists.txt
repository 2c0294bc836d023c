# The providers and the test that scripts them share this library's state.
add_library(mock SHARED device_table.cpp gemm.cpp gpu.cpp problem.cpp provider.cpp script.cpp)
target_link_libraries(mock PUBLIC hotplan_private_sdk Threads::Threads)
hotplan_compile_as_test(mock)
set_target_properties(mock PROPERTIES
  CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(mock_fixture STATIC
  ../support/mock_files.cpp ../support/mock_fixture.cpp ../support/mock_product.cpp)
target_link_libraries(mock_fixture PUBLIC hotplan mock GTest::gtest)
target_compile_definitions(mock_fixture PUBLIC MOCK_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
hotplan_compile_as_test(mock_fixture)

# <folder>/<name>.so, made from `source`, which gets the name as MOCK_VARIANT.
function(add_mock_providers folder source)
  foreach(name ${ARGN})
    hotplan_add_provider_module(mock_${name} ${name} tests/mock/${folder} ${source})
    target_compile_definitions(mock_${name} PRIVATE MOCK_VARIANT="${name}")
    target_link_libraries(mock_${name} PRIVATE mock)
    add_dependencies(mock_fixture mock_${name})
  endforeach()
endfunction()

add_mock_providers(working entry.cpp mock rival host)
add_mock_providers(extra entry.cpp copier)
add_mock_providers(faulty entry.cpp null_entry failing_open short_table few_slots)
add_mock_providers(faulty no_entry.cpp no_entry)
