file(GLOB probe_sources CONFIGURE_DEPENDS *.cpp ../../shared/jvmti/*.cpp)
gctap_add_probe(openj9 ${probe_sources} ../../shared/imports.c)
target_include_directories(openj9 SYSTEM PRIVATE ${JVMTI_INCLUDE_DIR} ${JVMTI_INCLUDE_DIR}/linux)
