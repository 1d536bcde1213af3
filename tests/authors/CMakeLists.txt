# What the tests of the SDK and of isolation run, built into authors/.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/authors)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/authors)
gctap_add_plugin(misfit misfit.cpp)
add_executable(marksweep ${PROJECT_SOURCE_DIR}/sdk/examples/marksweep.c)
target_link_libraries(marksweep PRIVATE gctap::sdk)
set_target_properties(marksweep PROPERTIES UNSANITIZED TRUE)

# The baseline is of a 64-bit machine.
if(CMAKE_SIZEOF_VOID_P EQUAL 8)
  add_test(NAME abi COMMAND ${PROJECT_SOURCE_DIR}/sdk/abi/gate.py check)
endif()
