gctap_add_plugin(mmu mmu.cpp)
target_link_libraries(mmu PRIVATE analysis)
