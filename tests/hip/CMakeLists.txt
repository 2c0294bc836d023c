if(NOT HOTPLAN_HAVE_HIP_HEADERS)
  if(HOTPLAN_HIP)
    add_test(NAME Hip.NeedsRocmHeaders COMMAND sh -c "exit 77")
    set_tests_properties(Hip.NeedsRocmHeaders PROPERTIES SKIP_RETURN_CODE 77)
  endif()
  return()
endif()

# libhotplan finds its providers beside itself, so a copy of it gets those that use the fake.
set(folder ${CMAKE_CURRENT_BINARY_DIR})

add_library(fake_rocm SHARED fake_hip.cpp fake_hipblaslt.cpp)
target_link_libraries(fake_rocm PUBLIC hotplan_hip_headers)
target_compile_options(fake_rocm PRIVATE -O0)
set_target_properties(fake_rocm PROPERTIES
  CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${folder})

hotplan_add_tests(hip_tests hip_test.cpp)
target_link_libraries(hip_tests PRIVATE hotplan fake_rocm)
set_target_properties(hip_tests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${folder} INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH OFF
  BUILD_WITH_INSTALL_RPATH ON)
add_custom_command(TARGET hip_tests POST_BUILD COMMAND ${CMAKE_COMMAND} -E copy
  $<TARGET_FILE:hotplan> ${folder}/$<TARGET_SONAME_FILE_NAME:hotplan>)

foreach(name hip hipblaslt)
  hotplan_add_provider_module(faked_${name} ${name} tests/hip/hotplan)
  target_link_libraries(faked_${name} PRIVATE hotplan_${name}_objects fake_rocm)
  target_link_options(faked_${name} PRIVATE LINKER:--no-undefined)
  add_dependencies(hip_tests faked_${name})
endforeach()
