find_package(Boost 1.74 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(EXPAT REQUIRED)
find_package(LibArchive REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
find_library(NUMA_LIBRARY numa REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# Everything but main(), so that tests can link it. A runtime's folder adds its own sources.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/(cli|replay)/[^/]*$|/recording_reader.cpp$")
add_library(gctap_core STATIC ${sources})
target_include_directories(gctap_core PUBLIC .)
target_link_libraries(gctap_core
  PUBLIC gctap::sdk fmt::fmt
  PRIVATE Boost::headers yaml-cpp::yaml-cpp ${NUMA_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})

file(RELATIVE_PATH prefix_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_PREFIX})
set_property(SOURCE system/files.cpp PROPERTY COMPILE_DEFINITIONS
  GCTAP_PREFIX_FROM_BIN="${prefix_from_bin}" GCTAP_PLUGIN_DIR="${GCTAP_PLUGIN_DIR}"
  GCTAP_PROBE_DIR="${GCTAP_PROBE_DIR}" GCTAP_DATA_DIR="${GCTAP_DATA_DIR}")
list(JOIN GCTAP_SHIPPED_PLUGINS " " shipped)
set_property(SOURCE loader/catalogue.cpp PROPERTY COMPILE_DEFINITIONS GCTAP_SHIPPED_PLUGINS="${shipped}")

# A fuzzer's tables give a plugin 100,000 relocations, which take a second to read if each step is counted too.
if(GCTAP_SANITIZE MATCHES fuzzer-no-link)
  set_source_files_properties(system/elf.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=fuzzer-no-link")
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(gctap ${cli_sources})
target_link_libraries(gctap PRIVATE gctap_core CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(gctap PRIVATE GCTAP_VERSION="${PROJECT_VERSION}")
set_target_properties(gctap PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
install(TARGETS gctap COMPONENT runtime)
add_dependencies(product gctap)

# Only `gctap replay` loads the readers of files, as their libraries would slow the start of every command.
file(GLOB replay_sources CONFIGURE_DEPENDS replay/*.cpp)
add_library(gctap_replay OBJECT ${replay_sources} recording/recording_reader.cpp)
target_link_libraries(gctap_replay PUBLIC gctap_core PRIVATE EXPAT::EXPAT LibArchive::LibArchive)
add_library(replay MODULE)
target_link_libraries(replay PRIVATE gctap_replay)
target_link_options(replay PRIVATE LINKER:--as-needed)
cmake_path(GET GCTAP_PLUGIN_DIR PARENT_PATH module_dir)
set_target_properties(replay PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${module_dir})
install(TARGETS replay DESTINATION ${module_dir} COMPONENT runtime)
add_dependencies(product replay)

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

file(GLOB runtime_lists CONFIGURE_DEPENDS runtimes/*/CMakeLists.txt)
foreach(list IN LISTS runtime_lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
