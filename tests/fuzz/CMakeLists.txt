# Every tree lists these files, for the lint. Only one with libFuzzer's instrumentation can link them.
foreach(name assembly config heap jfr replay ring)
  if(GCTAP_SANITIZE MATCHES fuzzer-no-link)
    add_executable(fuzz_${name} ${name}_fuzzer.cpp keep_loaded.c)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer LINKER:--wrap=dlclose)
    # Beside gctap, so that they find the plugins as it does.
    set_target_properties(fuzz_${name} PROPERTIES ENABLE_EXPORTS TRUE
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
  else()
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL ${name}_fuzzer.cpp keep_loaded.c)
  endif()
endforeach()
foreach(name assembly config heap replay ring)
  target_link_libraries(fuzz_${name} PRIVATE gctap_lineup)
endforeach()
target_link_libraries(fuzz_jfr PRIVATE gctap_hotspot_jfr)
target_link_libraries(fuzz_replay PRIVATE gctap_formats)
target_link_libraries(fuzz_heap PRIVATE gctap_dump_formats)

set(read_manifest _ZN5gctap13read_manifestERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)
target_compile_definitions(fuzz_config PRIVATE READ_MANIFEST="${read_manifest}")
target_link_options(fuzz_config PRIVATE LINKER:--wrap=mkstemp,--wrap=${read_manifest})
