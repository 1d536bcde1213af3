find_package(Java 17 REQUIRED COMPONENTS Runtime Development)

file(GLOB sources CONFIGURE_DEPENDS *.java)
set(classes ${PROJECT_BINARY_DIR}/workloads)
add_custom_command(OUTPUT ${classes}/stamp DEPENDS ${sources} COMMENT "Compiling the Java workloads"
  COMMAND ${Java_JAVAC_EXECUTABLE} --release 17 -encoding UTF-8 -Xlint:all -Werror -d ${classes} ${sources}
  # JDK 8 and 11 run these too.
  COMMAND ${Java_JAVAC_EXECUTABLE} --release 8 -encoding UTF-8 -Xlint:-options -d ${classes}
    ${CMAKE_CURRENT_SOURCE_DIR}/CountedChurn.java ${CMAKE_CURRENT_SOURCE_DIR}/Errands.java
    ${CMAKE_CURRENT_SOURCE_DIR}/Hoards.java ${CMAKE_CURRENT_SOURCE_DIR}/Settings.java
    ${CMAKE_CURRENT_SOURCE_DIR}/Recorded.java
  COMMAND ${CMAKE_COMMAND} -E touch ${classes}/stamp)
add_custom_target(workloads ALL DEPENDS ${classes}/stamp)

find_library(GC_LIBRARY gc REQUIRED)
add_executable(boehm_workload boehm.c)
target_link_libraries(boehm_workload PRIVATE ${GC_LIBRARY} Threads::Threads)
set_target_properties(boehm_workload PROPERTIES OUTPUT_NAME boehm UNSANITIZED TRUE RUNTIME_OUTPUT_DIRECTORY ${classes})
add_dependencies(workloads boehm_workload)

add_library(rival_agent MODULE rival_agent.c)
target_include_directories(rival_agent SYSTEM PRIVATE ${JVMTI_INCLUDE_DIR} ${JVMTI_INCLUDE_DIR}/linux)
add_executable(sandbox sandbox.c)
set_target_properties(rival_agent sandbox PROPERTIES PREFIX "" UNSANITIZED TRUE
  LIBRARY_OUTPUT_DIRECTORY ${classes} RUNTIME_OUTPUT_DIRECTORY ${classes})
add_dependencies(workloads rival_agent sandbox)
