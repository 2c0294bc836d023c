# Builds the example provider against an installed hotplan, as docs/writing-a-provider.md does.
include(${CMAKE_CURRENT_LIST_DIR}/expect.cmake)

set(prefix ${SCRATCH}/installed)
file(REMOVE_RECURSE ${SCRATCH})
expect_output("provider\\.h" ${CMAKE_COMMAND} --install ${BUILD} --prefix ${prefix})

# Without the rest of the API in sight, each of a provider's headers must compile alone.
set(alone ${SCRATCH}/alone)
file(COPY ${prefix}/include/hotplan/provider.h ${prefix}/include/hotplan/ops
  ${prefix}/include/hotplan/sdk DESTINATION ${alone}/hotplan)
file(GLOB_RECURSE c_headers ${alone}/*.h)
file(GLOB_RECURSE cxx_headers ${alone}/*.hpp)
expect_output("^$" ${C_COMPILER} -std=c99 -Wall -Wpedantic -Werror -fsyntax-only -I${alone}
  -x c ${c_headers})
expect_output("^$" ${COMPILER} -std=c++20 -fsyntax-only -I${alone} -x c++ ${cxx_headers})

expect_output("Build files have been written"
  ${CMAKE_COMMAND} -S ${SOURCE}/examples/provider -B ${SCRATCH}/build -G ${GENERATOR}
  -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_C_COMPILER=${C_COMPILER})
expect_output("example" ${CMAKE_COMMAND} --build ${SCRATCH}/build)

set(hotplan ${prefix}/bin/hotplan)
set(with_example --device cpu --provider ${SCRATCH}/build/example.so)
expect_output("example/rows +preferred +family +yes.*cpu/general"
  ${hotplan} explain ${with_example} "rms_norm rows=8 width=64 weight=1")
expect_output("example +it does not take x in bf16"
  ${hotplan} explain ${with_example} "rms_norm dtype=bf16 rows=8 width=64")
expect_output("example +it does not know the operand residual"
  ${hotplan} explain ${with_example} "rms_norm rows=8 width=64 residual=1")
expect_output("example +[1-9][0-9]* +[1-9][0-9]* +0\n"
  ${hotplan} check ${with_example} --op rms_norm example)
file(REMOVE_RECURSE ${SCRATCH})
