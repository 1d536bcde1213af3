gctap_add_plugin(numa numa.cpp)
target_link_libraries(numa PRIVATE fmt::fmt)
