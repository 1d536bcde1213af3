gctap_add_plugin(verbose verbose.cpp)
target_link_libraries(verbose PRIVATE fmt::fmt)
