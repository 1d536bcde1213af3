gctap_add_plugin(cardcleaning cardcleaning.cpp)
target_link_libraries(cardcleaning PRIVATE fmt::fmt)
