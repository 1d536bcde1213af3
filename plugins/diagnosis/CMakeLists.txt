file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(diagnosis STATIC ${sources})
target_include_directories(diagnosis PRIVATE .)
target_link_libraries(diagnosis PUBLIC analysis)

# A file with a header holds what several runtimes share. Each of the others is one runtime's.
file(GLOB runtime_files CONFIGURE_DEPENDS runtimes/*.cpp)
foreach(file IN LISTS runtime_files)
  cmake_path(GET file STEM name)
  if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/runtimes/${name}.hpp)
    string(APPEND runtime_list "RUNTIME(${name})")
  endif()
endforeach()
set_source_files_properties(runtime.cpp PROPERTIES COMPILE_DEFINITIONS "RUNTIMES=${runtime_list}")

# A finding is so short that parsing its headers would be most of its compile time.
target_precompile_headers(diagnosis PRIVATE case.hpp)

# clang-tidy and clangd cannot read GCC's precompiled header, so they get the commands of a twin that is never built.
set_target_properties(diagnosis PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_library(diagnosis_for_tools OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(diagnosis_for_tools PRIVATE .)
target_link_libraries(diagnosis_for_tools PRIVATE analysis)
