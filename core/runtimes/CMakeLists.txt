# Every runtime, by its folder. Messages list them in this order, and replay tries their formats in it.
set(runtimes
  hotspot
  node
  cpython
  boehm
  ruby
  dotnet
  openj9
  go
)

list(TRANSFORM runtimes REPLACE ".+" "#include \"runtimes/\\0/descriptor.h\"\n" OUTPUT_VARIABLE includes)
list(JOIN includes "" includes)
list(TRANSFORM runtimes APPEND "::descriptor" OUTPUT_VARIABLE descriptors)
list(JOIN descriptors ", " descriptors)
configure_file(descriptors.h.in include/runtimes/descriptors.h @ONLY)

# It links every library of the folders below, of which a program gets only the files that it refers to.
add_library(gctap_runtimes INTERFACE)
target_include_directories(gctap_runtimes INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(gctap_runtimes INTERFACE gctap_compare)
set(enclosing_library gctap_runtimes)

# gctap_add_probe(NAME SOURCE...) builds NAME.so to be loaded into other people's programs: it needs libc alone.
function(gctap_add_probe name)
  add_library(${name} MODULE ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/core)
  target_link_libraries(${name} PRIVATE gctap::sdk Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti -fno-threadsafe-statics>)
  # musl lacks the checked functions of _FORTIFY_SOURCE, and link-time optimisation would lose any_libc.h's directives.
  target_compile_options(${name} PRIVATE -Wp,-U_FORTIFY_SOURCE -fno-lto)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    # There, these need symbols of glibc's own.
    target_compile_options(${name} PRIVATE -fno-stack-protector -mno-outline-atomics)
  endif()
  target_link_options(${name} PRIVATE LINKER:--as-needed LINKER:-z,defs LINKER:-z,nodelete LINKER:-z,now
    -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
  set_target_properties(${name} PROPERTIES PREFIX "" UNSANITIZED TRUE
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${GCTAP_PROBE_DIR})
  install(TARGETS ${name} DESTINATION ${GCTAP_PROBE_DIR} COMPONENT runtime)
  add_dependencies(product ${name})
endfunction()

file(GLOB runtime_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS runtime_lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
