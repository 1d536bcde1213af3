find_package(ZLIB REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
gctap_add_library(heap PUBLIC gctap_events gctap_samplers Threads::Threads PRIVATE ZLIB::ZLIB)
target_include_directories(gctap_heap SYSTEM PUBLIC ${RAPIDJSON_INCLUDE_DIR})

# The page is one file: its style and its script are pasted into it, and it into the library.
foreach(part html css js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.${part})
  file(READ page/page.${part} PAGE_${part})
endforeach()
string(CONFIGURE "${PAGE_html}" page @ONLY)
file(CONFIGURE OUTPUT heap_page.inc CONTENT "R\"gctap_page(@page@)gctap_page\"\n" @ONLY)
target_include_directories(gctap_heap PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
