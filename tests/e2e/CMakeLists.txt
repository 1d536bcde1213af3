# The distribution's Python, which has the modules that its packages install.
find_program(TEST_PYTHON python3 HINTS /usr/bin REQUIRED)

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME e2e.${name} COMMAND ${TEST_PYTHON} -B -m pytest -q -ra -p no:cacheprovider --tb=short ${file})
  set_tests_properties(e2e.${name} PROPERTIES LABELS e2e TIMEOUT 900 ENVIRONMENT GCTAP_BUILD=${PROJECT_BINARY_DIR})
  # That is pytest's status for a file whose tests all need `./dev test --all`.
  set_tests_properties(e2e.${name} PROPERTIES SKIP_RETURN_CODE 5)
  # A file that holds this line needs the machine to itself.
  file(STRINGS ${file} serial REGEX "^RUNS_ALONE = True")
  if(serial)
    set_tests_properties(e2e.${name} PROPERTIES RUN_SERIAL TRUE)
  endif()
endforeach()
