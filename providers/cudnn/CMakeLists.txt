# Also the benchmarks' hand-held plan, so that the frontend is compiled once.
add_library(hotplan_cudnn_graph STATIC graph.cpp)
target_link_libraries(hotplan_cudnn_graph PUBLIC hotplan_private_sdk hotplan_cudnn_library)
target_include_directories(hotplan_cudnn_graph SYSTEM PRIVATE ${HOTPLAN_CUDNN_FRONTEND_DIR})
# Higher levels take minutes more, and gain nothing beside cuDNN's own time.
target_compile_options(hotplan_cudnn_graph PRIVATE -O1)

hotplan_add_provider(cudnn current_context.cpp handles.cpp provider.cpp support.cpp)
target_link_libraries(hotplan_cudnn PRIVATE hotplan_cudnn_graph ${CMAKE_DL_LIBS})
target_link_options(hotplan_cudnn PRIVATE LINKER:--no-undefined)
