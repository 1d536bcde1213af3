gctap_add_plugin(csv csv.cpp)
target_link_libraries(csv PRIVATE analysis)
