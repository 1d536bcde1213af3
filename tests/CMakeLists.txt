find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
include(GoogleTest)

# One GoogleTest program from every *_test.cpp of the current folder. Unoptimised, as that compiles in half the time.
function(gctap_add_unit_tests target)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${target} ${sources})
  target_compile_options(${target} PRIVATE -O0)
  target_compile_definitions(${target} PRIVATE PLUGIN_DIR="${PROJECT_BINARY_DIR}/${GCTAP_PLUGIN_DIR}")
  target_link_libraries(${target} PRIVATE gctap::sdk GTest::gmock GTest::gtest_main ${ARGN})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit TIMEOUT 120)
endfunction()

add_subdirectory(plugins)
add_subdirectory(core)
add_subdirectory(authors)
add_subdirectory(workloads)
add_subdirectory(e2e)
