# Configures the project with a compiler that says it is nvcc 12.0.
file(REMOVE_RECURSE ${SCRATCH})
file(WRITE ${SCRATCH}/nvcc "#!/bin/sh\necho 'Cuda compilation tools, release 12.0, V12.0.140'\n")
file(CHMOD ${SCRATCH}/nvcc PERMISSIONS OWNER_READ OWNER_EXECUTE)
execute_process(COMMAND ${CMAKE_COMMAND} -S ${SOURCE} -B ${SCRATCH}/build -G ${GENERATOR}
  -DHOTPLAN_CUDA=ON -DCMAKE_CUDA_COMPILER=${SCRATCH}/nvcc
  RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE errors)
if(status EQUAL 0 OR NOT errors MATCHES "miscompile")
  message(FATAL_ERROR "nvcc 12.0 was not refused for what it is: ${errors}")
endif()
