include(${CMAKE_CURRENT_LIST_DIR}/expect.cmake)

file(REMOVE ${PLANS})
expect_output("(: [0-9.e+]+ us.*)(: [0-9.e+]+ us.*)(: [0-9.e+]+ us.*)(: [0-9.e+]+ us.*), [1-9][0-9]* trials"
  ${EXAMPLE} ${PLANS})
expect_output("loaded [1-9].*\n1 calls, 0 trials" ${EXAMPLE} ${PLANS})
