find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
add_subdirectory(v1_0)
