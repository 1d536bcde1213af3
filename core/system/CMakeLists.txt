gctap_add_library(system PUBLIC gctap::sdk fmt::fmt)

file(RELATIVE_PATH prefix_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_PREFIX})
set_property(SOURCE files.cpp PROPERTY COMPILE_DEFINITIONS
  GCTAP_PREFIX_FROM_BIN="${prefix_from_bin}" GCTAP_PLUGIN_DIR="${GCTAP_PLUGIN_DIR}"
  GCTAP_PROBE_DIR="${GCTAP_PROBE_DIR}" GCTAP_DATA_DIR="${GCTAP_DATA_DIR}")

# A fuzzer's tables give a plugin 100,000 relocations, which take a second to read if each step is counted too.
if(GCTAP_SANITIZE MATCHES fuzzer-no-link)
  set_source_files_properties(elf.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=fuzzer-no-link")
endif()
