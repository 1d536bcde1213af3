cmake_minimum_required(VERSION 3.22)
project(gctap VERSION 1.2.0 LANGUAGES C CXX DESCRIPTION "Shows what a garbage collector does to a program")

include(GNUInstallDirs)
option(BUILD_TESTING "Build the tests" ON)
option(GCTAP_WERROR "Treat compiler warnings as errors" OFF)
set(GCTAP_SANITIZE "" CACHE STRING "What to pass to -fsanitize, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${GCTAP_WERROR}>:-Werror>)
# GCC 12 warns of overlap inside std::string's own operator+.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>)
if(GCTAP_SANITIZE)
  # What is loaded into other programs, or runs as one, sets UNSANITIZED: they have no sanitizer's runtime to call.
  set(sanitized $<NOT:$<BOOL:$<TARGET_PROPERTY:UNSANITIZED>>>)
  add_compile_options("$<${sanitized}:-fsanitize=${GCTAP_SANITIZE};-D_GLIBCXX_ASSERTIONS>")
  add_link_options("$<${sanitized}:-fsanitize=${GCTAP_SANITIZE}>")
endif()

# The build tree has the layout of an install, so the command finds its parts in the same way in both.
set(GCTAP_PLUGIN_DIR ${CMAKE_INSTALL_LIBDIR}/gctap/plugins)
set(GCTAP_PROBE_DIR ${CMAKE_INSTALL_LIBDIR}/gctap/probes)
set(GCTAP_DATA_DIR ${CMAKE_INSTALL_DATADIR}/gctap)

find_package(fmt REQUIRED)
# The older fmt's core.h has fmt::format, and compiles much faster than its format.h.
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()
find_package(Threads REQUIRED)

# What users get, without the tests.
add_custom_target(product)

add_subdirectory(sdk)
add_subdirectory(plugins)
add_subdirectory(core)
add_subdirectory(config)
add_subdirectory(packaging)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
