add_library(analysis INTERFACE)
target_include_directories(analysis INTERFACE ..)
target_link_libraries(analysis INTERFACE gctap::sdk fmt::fmt)
