find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# What the tests link too: the line-up, and the list of runtimes.
add_library(gctap_lineup STATIC lineup.cpp runtimes.cpp)
target_link_libraries(gctap_lineup
  PUBLIC gctap_isolation gctap_live gctap_recording gctap_boehm gctap_cpython gctap_node_adapter gctap_hotspot_live gctap_shared)
target_link_libraries(gctap_lineup PUBLIC gctap_dotnet_adapter gctap_ruby)

add_library(gctap_formats OBJECT formats.cpp)
target_link_libraries(gctap_formats PUBLIC gctap_replay gctap_go gctap_hotspot_legacy gctap_hotspot_reader gctap_openj9)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(formats|lineup|runtimes|top|top_screen).cpp$")
add_executable(gctap ${sources})
target_link_libraries(gctap PRIVATE gctap_lineup gctap_compare gctap_hotspot_attach CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(gctap PRIVATE GCTAP_VERSION="${PROJECT_VERSION}")
target_link_libraries(gctap PRIVATE gctap_viewers)
target_link_options(gctap PRIVATE LINKER:--as-needed)
set_target_properties(gctap PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
install(TARGETS gctap COMPONENT runtime)
add_dependencies(product gctap)

# Only the command that needs a module loads it, as its libraries would slow the start of every command.
add_library(replay MODULE)
target_link_libraries(replay PRIVATE gctap_formats)
set(CURSES_NEED_WIDE TRUE)
find_package(Curses REQUIRED)
add_library(top MODULE top.cpp top_screen.cpp)
target_link_libraries(top PRIVATE gctap_hotspot_counters ${CURSES_LIBRARIES})
cmake_path(GET GCTAP_PLUGIN_DIR PARENT_PATH module_dir)
foreach(module replay top)
  target_link_options(${module} PRIVATE LINKER:--as-needed)
  set_target_properties(${module} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${module_dir})
  install(TARGETS ${module} DESTINATION ${module_dir} COMPONENT runtime)
  add_dependencies(product ${module})
endforeach()
