find_package(ZLIB REQUIRED)
gctap_add_library(recording PUBLIC gctap_bus gctap_config PRIVATE ZLIB::ZLIB)
