gctap_add_library(shared PUBLIC gctap_live PRIVATE gctap_viewers)
add_subdirectory(java)

# One library is preloaded for all runtimes, so that a program with no collector pays for loading only one.
set(jvm_wrapper ../hotspot/probe/create_vm.c ../hotspot/probe/interposed_dlsym.c ../hotspot/probe/trial.c)
set(trials trial.c ../node/trial.c ../cpython/trial.c ../hotspot/probe/launcher_trial.c)
gctap_add_probe(preload probe.c sanitizer.c ${trials} ${jvm_wrapper}
  ../boehm/attach.c imports.c malloc_sampler.c ../boehm/probe.c ../boehm/survey.c ../cpython/attach.c ../cpython/probe.c ../node/attach.c)
# Two mappings instead of four, in every program that starts.
target_link_options(preload PRIVATE LINKER:-z,noseparate-code)

# The loader complains of a preloaded library of the wrong word size. So LD_PRELOAD names preload-${PLATFORM}.so,
# which the loader completes for each program, and 32-bit programs find an empty library under their names.
function(gctap_preload_for library)
  foreach(platform IN LISTS ARGN)
    set(link ${PROJECT_BINARY_DIR}/${GCTAP_PROBE_DIR}/preload-${platform}.so)
    file(CREATE_LINK ${library} ${link} SYMBOLIC)
    install(FILES ${link} DESTINATION ${GCTAP_PROBE_DIR} COMPONENT runtime)
  endforeach()
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${GCTAP_PROBE_DIR})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(empty ${PROJECT_BINARY_DIR}/${GCTAP_PROBE_DIR}/empty32.so)
  add_custom_command(OUTPUT ${empty} COMMENT "Linking an empty 32-bit library"
    COMMAND ${CMAKE_C_COMPILER} -m32 -shared -nostdlib -s -Wl,-z,noexecstack -x c /dev/null -o ${empty})
  add_custom_target(empty32 ALL DEPENDS ${empty})
  add_dependencies(product empty32)
  install(FILES ${empty} DESTINATION ${GCTAP_PROBE_DIR} COMPONENT runtime)
  gctap_preload_for(preload.so x86_64 haswell xeon_phi)
  gctap_preload_for(empty32.so i386 i486 i586 i686)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  gctap_preload_for(preload.so aarch64)
endif()

# musl takes that name as it is written. The library that it finds there traces JVMs alone, and needs little of libc.
gctap_add_probe(preload-musl ${jvm_wrapper})
file(CREATE_LINK preload-musl.so "${PROJECT_BINARY_DIR}/${GCTAP_PROBE_DIR}/preload-\${PLATFORM}.so" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/${GCTAP_PROBE_DIR}/preload-\\\${PLATFORM}.so" DESTINATION ${GCTAP_PROBE_DIR}
  COMPONENT runtime)
