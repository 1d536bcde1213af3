find_package(Boost 1.74 REQUIRED CONFIG)

# gctap_add_library(NAME LINK_ITEM...) builds gctap_NAME from the C++ files of the current folder.
function(gctap_add_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(gctap_${name} STATIC ${sources})
  target_include_directories(gctap_${name} PUBLIC ${PROJECT_SOURCE_DIR}/core)
  target_link_libraries(gctap_${name} ${ARGN})
  if(enclosing_library)
    target_link_libraries(${enclosing_library} INTERFACE gctap_${name})
  endif()
endfunction()

# A folder may use only those on earlier lines, which tests/layers.py checks.
foreach(folder
    system
    events
    bus ring samplers output loader
    config
    tracers
    isolation recording
    live replay
    compare viewers heap
    runtimes
    host
    cli)
  add_subdirectory(${folder})
endforeach()
