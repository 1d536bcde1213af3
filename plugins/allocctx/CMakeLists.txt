gctap_add_plugin(allocctx allocctx.cpp)
target_link_libraries(allocctx PRIVATE analysis)
