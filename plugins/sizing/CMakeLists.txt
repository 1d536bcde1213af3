gctap_add_plugin(sizing sizing.cpp)
target_link_libraries(sizing PRIVATE diagnosis)
