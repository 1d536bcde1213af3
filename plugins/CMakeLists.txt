# Each folder is one plugin, built as a third party's is: it sees sdk/ and nothing else of gctap.
# The exceptions are the libraries that several plugins link, which see no more than a plugin does.
set(libraries analysis diagnosis)
# Plugins keep totals of figures from a process or a file that can lie. No bound on one figure bounds a total, so
# overflow must be defined.
add_compile_options(-fwrapv)
file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM lists REPLACE "/.*" "" OUTPUT_VARIABLE names)
list(REMOVE_ITEM names ${libraries})
foreach(library IN LISTS libraries)
  add_subdirectory(${library})
endforeach()
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${GCTAP_PLUGIN_DIR})
foreach(name IN LISTS names)
  add_subdirectory(${name})
  target_compile_definitions(${name} PRIVATE PLUGIN_VERSION="${PROJECT_VERSION}")
  install(TARGETS ${name} DESTINATION ${GCTAP_PLUGIN_DIR} COMPONENT plugins)
  add_dependencies(product ${name})
endforeach()
set(GCTAP_SHIPPED_PLUGINS ${names} PARENT_SCOPE)
