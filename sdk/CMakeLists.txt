add_library(gctap_sdk INTERFACE)
add_library(gctap::sdk ALIAS gctap_sdk)
target_include_directories(gctap_sdk INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)
include(cmake/gctap-plugin.cmake)

# These files find the rest of the SDK from their own place, so one copy serves the build tree and any install.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gctap)
set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
configure_package_config_file(cmake/gctap-config.cmake.in ${PROJECT_BINARY_DIR}/${package_dir}/gctap-config.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR GCTAP_PLUGIN_DIR
  NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/${package_dir}/gctap-config-version.cmake
  COMPATIBILITY SameMajorVersion)
foreach(file gctap-plugin.cmake plugin.map)
  configure_file(cmake/${file} ${PROJECT_BINARY_DIR}/${package_dir}/ COPYONLY NO_SOURCE_PERMISSIONS)
endforeach()
cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
  OUTPUT_VARIABLE prefix_from_pkgconfig)
configure_file(cmake/gctap.pc.in ${PROJECT_BINARY_DIR}/${pkgconfig_dir}/gctap.pc @ONLY NO_SOURCE_PERMISSIONS)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_INCLUDEDIR} ${PROJECT_BINARY_DIR}/${GCTAP_DATA_DIR})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/include/gctap ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_INCLUDEDIR}/gctap
  SYMBOLIC)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/template ${PROJECT_BINARY_DIR}/${GCTAP_DATA_DIR}/template SYMBOLIC)

install(DIRECTORY include/gctap TYPE INCLUDE COMPONENT dev)
install(DIRECTORY template DESTINATION ${GCTAP_DATA_DIR} COMPONENT dev)
install(DIRECTORY ${PROJECT_BINARY_DIR}/${package_dir}/ DESTINATION ${package_dir} COMPONENT dev)
install(FILES ${PROJECT_BINARY_DIR}/${pkgconfig_dir}/gctap.pc DESTINATION ${pkgconfig_dir} COMPONENT dev)
