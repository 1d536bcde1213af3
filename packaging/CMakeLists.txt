install(FILES completions/gctap.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME gctap
  COMPONENT runtime)
install(FILES completions/_gctap DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions COMPONENT runtime)
install(DIRECTORY recipes TYPE DOC COMPONENT runtime)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC COMPONENT runtime PATTERN *.py EXCLUDE)

find_program(SCDOC scdoc)
if(NOT SCDOC)
  message(STATUS "scdoc is not installed, so there will be no man pages")
  return()
endif()

function(gctap_add_man_page name section component)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/man/${name}.${section}.scd)
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${name}.${section})
  add_custom_command(OUTPUT ${page} DEPENDS ${source} COMMAND ${SCDOC} < ${source} > ${page})
  add_custom_target(man_${name} ALL DEPENDS ${page})
  add_dependencies(product man_${name})
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section} COMPONENT ${component})
endfunction()

gctap_add_man_page(gctap 1 runtime)
gctap_add_man_page(gctap.yaml 5 runtime)
gctap_add_man_page(gctap-plugin 3 dev)
