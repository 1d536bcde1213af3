gctap_add_plugin(trace trace.cpp)
target_link_libraries(trace PRIVATE analysis)
