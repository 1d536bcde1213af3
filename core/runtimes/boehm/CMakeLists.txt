find_package(PkgConfig REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
gctap_add_library(boehm PUBLIC gctap_shared PRIVATE PkgConfig::libdw)

# The probe is a part of the preloaded library, whose folder is read after this one.
cmake_language(DEFER DIRECTORY .. CALL target_sources preload PRIVATE boehm/callers.c)
