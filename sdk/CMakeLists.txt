add_library(gctap_sdk INTERFACE)
add_library(gctap::sdk ALIAS gctap_sdk)
target_include_directories(gctap_sdk INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)
include(cmake/gctap-plugin.cmake)
