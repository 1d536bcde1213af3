gctap_add_plugin(summary summary.cpp)
target_link_libraries(summary PRIVATE analysis)
