# Each file in findings/ defines the Rule of its name, and these two lists follow from the files.
file(GLOB findings CONFIGURE_DEPENDS findings/*.hpp)
list(TRANSFORM findings REPLACE ".*/(.*)\\.hpp" "\\1" OUTPUT_VARIABLE names)
list(TRANSFORM names REPLACE ".+" "#include \"findings/\\0.hpp\"" OUTPUT_VARIABLE includes)
list(JOIN includes "\n" includes)
list(JOIN names ", " names)
file(CONFIGURE OUTPUT rules.inc CONTENT "${includes}\n#define ALL_RULES ${names}\n")

add_library(diagnosis STATIC examination.cpp judge.cpp pauses.cpp)
target_include_directories(diagnosis PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(diagnosis PUBLIC analysis)
