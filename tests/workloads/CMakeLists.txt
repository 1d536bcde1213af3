find_package(Java 17 REQUIRED COMPONENTS Runtime Development)

file(GLOB sources CONFIGURE_DEPENDS *.java)
set(classes ${PROJECT_BINARY_DIR}/workloads)
add_custom_command(OUTPUT ${classes}/stamp DEPENDS ${sources} COMMENT "Compiling the Java workloads"
  COMMAND ${Java_JAVAC_EXECUTABLE} --release 17 -encoding UTF-8 -Xlint:all -Werror -d ${classes} ${sources}
  COMMAND ${CMAKE_COMMAND} -E touch ${classes}/stamp)
add_custom_target(workloads ALL DEPENDS ${classes}/stamp)
