# The page is one file: its style and its scripts are pasted into it, and it into the plugin.
function(read_part variable name)
  set(file ${CMAKE_CURRENT_SOURCE_DIR}/page/${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

# The modules become one, so each comes after those that it imports, and no two declare the same name.
set(PAGE_SCRIPT "")
foreach(module format dom clock moments view paths chart controls toolbar stops timeline header lost_time findings
               flame sites resident details sizing comparison processes main)
  read_part(script ${module}.js)
  string(REGEX REPLACE "\nimport [^\n]*" "" script "${script}")
  string(REPLACE "\nexport " "\n" script "${script}")
  string(APPEND PAGE_SCRIPT "\n${script}")
endforeach()
read_part(PAGE_STYLE page.css)
read_part(page page.html)
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT page.inc CONTENT "R\"gctap_page(@page@)gctap_page\"\n" @ONLY)

gctap_add_plugin(report report.cpp page.cpp)
target_include_directories(report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(report PRIVATE diagnosis)
