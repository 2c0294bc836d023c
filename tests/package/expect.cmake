# Runs a command, which must succeed and print a match of `pattern`. Leaves its text in `output`.
function(expect_output pattern)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE status OUTPUT_VARIABLE text ERROR_VARIABLE errors)
  if(NOT status EQUAL 0 OR NOT text MATCHES "${pattern}")
    message(FATAL_ERROR "${ARGN}\nexpected '${pattern}'; status ${status}:\n${text}${errors}")
  endif()
  set(output "${text}" PARENT_SCOPE)
endfunction()
