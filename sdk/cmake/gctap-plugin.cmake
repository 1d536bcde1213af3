# gctap_add_plugin(NAME SOURCE...) builds NAME.so, which exports its manifest and nothing else.
function(gctap_add_plugin name)
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE gctap::sdk)
  target_link_options(${name} PRIVATE "LINKER:--version-script=${exports}")
  set_target_properties(${name} PROPERTIES PREFIX "" LINK_DEPENDS ${exports} CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON)
endfunction()
