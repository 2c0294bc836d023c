# Fails unless LIBRARY exports every symbol that the file SYMBOLS lists.
include(${CMAKE_CURRENT_LIST_DIR}/../package/expect.cmake)

expect_output("_ZN7hotplan" ${NM} --dynamic --defined-only --format=just-symbols ${LIBRARY})
string(REGEX MATCHALL "[^\n]+" exported "${output}")
file(STRINGS ${SYMBOLS} missing)
list(REMOVE_ITEM missing ${exported})
if(missing)
  string(JOIN "\n" listing ${missing})
  message(FATAL_ERROR "${LIBRARY} no longer exports:\n${listing}")
endif()
