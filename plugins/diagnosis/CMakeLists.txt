add_library(diagnosis STATIC examination.cpp findings.cpp)
target_link_libraries(diagnosis PUBLIC analysis)
