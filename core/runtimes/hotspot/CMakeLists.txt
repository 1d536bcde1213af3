file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(gctap_core PRIVATE ${sources})

# The headers alone: the probe works with every JDK, and links to none.
find_program(JAVAC javac)
file(REAL_PATH "${JAVAC}" javac)
cmake_path(SET javac_home NORMALIZE "${javac}/../..")
find_path(JVMTI_INCLUDE_DIR jvmti.h HINTS ENV JAVA_HOME ${javac_home} PATH_SUFFIXES include)
if(NOT JVMTI_INCLUDE_DIR)
  message(FATAL_ERROR "The HotSpot probe needs jvmti.h: install a JDK (default-jdk-headless), or set JAVA_HOME")
endif()
file(GLOB probe_sources CONFIGURE_DEPENDS probe/*.cpp)
gctap_add_probe(hotspot ${probe_sources})
target_include_directories(hotspot SYSTEM PRIVATE ${JVMTI_INCLUDE_DIR} ${JVMTI_INCLUDE_DIR}/linux)
