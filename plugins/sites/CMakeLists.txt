gctap_add_plugin(sites sites.cpp)
target_link_libraries(sites PRIVATE analysis)
