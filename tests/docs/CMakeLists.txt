find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# Now and not in the build, since the linter reads them too.
file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/README.md ${pages} manual.py)
execute_process(COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/manual.py
  ${CMAKE_CURRENT_BINARY_DIR}/blocks COMMAND_ERROR_IS_FATAL ANY)

hotplan_add_tests(manual_tests cpp_test.cpp)
target_link_libraries(manual_tests PRIVATE hotplan)
target_include_directories(manual_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/blocks)

# The commands run real layer shapes, which are slow under a sanitizer.
if(HOTPLAN_BUILD_CLI AND NOT HOTPLAN_SANITIZE)
  add_test(NAME Manual.CommandsWorkloadsAndLinks
    COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py)
  set_tests_properties(Manual.CommandsWorkloadsAndLinks PROPERTIES RESOURCE_LOCK install
    ENVIRONMENT "BUILD_DIR=${PROJECT_BINARY_DIR};CMAKE_COMMAND=${CMAKE_COMMAND}")
endif()
