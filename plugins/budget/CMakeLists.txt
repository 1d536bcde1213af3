gctap_add_plugin(budget budget.cpp)
target_link_libraries(budget PRIVATE diagnosis)
