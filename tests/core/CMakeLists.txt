gctap_add_unit_tests(core_tests gctap_lineup gctap_compare gctap_formats gctap_viewers)
add_dependencies(core_tests product)
target_sources(core_tests PRIVATE ${PROJECT_SOURCE_DIR}/core/runtimes/openj9/probe/layout.cpp)

# What runs on several threads.
if(GCTAP_SANITIZE STREQUAL "thread")
  add_executable(thread_tests bus_test.cpp ring_test.cpp stream_test.cpp)
  target_link_libraries(thread_tests PRIVATE gctap_lineup GTest::gmock GTest::gtest_main)
endif()
