# Built by `./dev bench` alone, which installs its libraries.
add_executable(micro EXCLUDE_FROM_ALL micro.cpp tracepoint.c)
target_include_directories(micro PRIVATE .)
target_link_libraries(micro PRIVATE gctap_lineup benchmark lttng-ust ${CMAKE_DL_LIBS})
