gctap_add_unit_tests(core_tests gctap_core gctap_replay)
add_dependencies(core_tests product)

# What runs on several threads, without the rest of gctap.
if(GCTAP_SANITIZE STREQUAL "thread")
  set(core ${PROJECT_SOURCE_DIR}/core)
  add_executable(thread_tests bus_test.cpp ring_test.cpp stream_test.cpp
    ${core}/bus/bus.cpp ${core}/bus/channel.cpp ${core}/events/codec.cpp ${core}/events/demand.cpp
    ${core}/isolation/backlog.cpp ${core}/isolation/frames.cpp ${core}/output/stream.cpp ${core}/ring/ring_reader.cpp
    ${core}/system/files.cpp)
  target_include_directories(thread_tests PRIVATE ${core})
  target_compile_definitions(thread_tests PRIVATE
    GCTAP_PREFIX_FROM_BIN="" GCTAP_PLUGIN_DIR="" GCTAP_PROBE_DIR="" GCTAP_DATA_DIR="")
  target_link_libraries(thread_tests PRIVATE gctap::sdk fmt::fmt GTest::gmock GTest::gtest_main)
endif()
