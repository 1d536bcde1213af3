gctap_add_plugin(collapsed collapsed.cpp)
target_link_libraries(collapsed PRIVATE analysis)
