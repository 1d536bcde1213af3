gctap_add_plugin(memory memory.cpp)
target_link_libraries(memory PRIVATE analysis)
