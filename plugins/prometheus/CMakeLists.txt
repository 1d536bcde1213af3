find_package(PkgConfig REQUIRED)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-pull)
gctap_add_plugin(prometheus prometheus.cpp)
target_link_libraries(prometheus PRIVATE analysis PkgConfig::PROMETHEUS Threads::Threads)
