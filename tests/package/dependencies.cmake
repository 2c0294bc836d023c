include(${CMAKE_CURRENT_LIST_DIR}/expect.cmake)

expect_output("libstdc\\+\\+|libc\\+\\+" ldd ${LIBRARY})
if(output MATCHES "\tlib(cuda|cublas|cudnn|nv|amdhip|hip|roc)[^ ]*")
  message(FATAL_ERROR "${LIBRARY} needs${CMAKE_MATCH_0}")
endif()
