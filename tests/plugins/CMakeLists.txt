gctap_add_unit_tests(plugin_tests nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
if(GCTAP_SHIPPED_PLUGINS)
  add_dependencies(plugin_tests ${GCTAP_SHIPPED_PLUGINS})
endif()
