gctap_add_probe(node probe.c ../shared/probe.c)
configure_file(gctap-node.cjs ${PROJECT_BINARY_DIR}/${GCTAP_PROBE_DIR}/gctap-node.cjs COPYONLY)
install(FILES gctap-node.cjs DESTINATION ${GCTAP_PROBE_DIR} COMPONENT runtime)
