add_executable(counted counted.c)
target_link_libraries(counted PRIVATE gctap::sdk Threads::Threads)
set_target_properties(counted PROPERTIES UNSANITIZED TRUE RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/workloads)
add_dependencies(workloads counted)
