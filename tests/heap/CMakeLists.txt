find_package(ZLIB REQUIRED)
gctap_add_unit_tests(heap_tests gctap_dump_formats ZLIB::ZLIB)
