# The page is one file: our own parts and the system's dygraphs are pasted into it, and it into the plugin.
find_path(DYGRAPHS_DIR dygraph.min.js PATHS /usr/share/javascript/dygraphs REQUIRED)
find_file(DYGRAPHS_LICENCE NAMES LICENSE.txt copyright PATHS ${DYGRAPHS_DIR} /usr/share/doc/libjs-dygraphs
  NO_DEFAULT_PATH REQUIRED)

function(read_part variable file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  # A browser's developer tools would try to fetch the source map.
  string(REGEX REPLACE "/[/*]# sourceMappingURL=[^\n]*" "" text "${text}")
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

read_part(DYGRAPHS_SCRIPT ${DYGRAPHS_DIR}/dygraph.min.js)
read_part(DYGRAPHS_STYLE ${DYGRAPHS_DIR}/dygraph.min.css)
read_part(DYGRAPHS_NOTICE ${DYGRAPHS_LICENCE})
string(REPLACE "<" "&lt;" DYGRAPHS_NOTICE "${DYGRAPHS_NOTICE}")
read_part(PAGE_SCRIPT ${CMAKE_CURRENT_SOURCE_DIR}/page.js)
read_part(PAGE_STYLE ${CMAKE_CURRENT_SOURCE_DIR}/page.css)
read_part(page ${CMAKE_CURRENT_SOURCE_DIR}/page.html)
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT page.inc CONTENT "R\"gctap_page(@page@)gctap_page\"\n" @ONLY)

gctap_add_plugin(report report.cpp)
target_include_directories(report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(report PRIVATE diagnosis)
