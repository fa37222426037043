add_compile_options($<$<CONFIG:Release>:-O0>)
add_compile_definitions(DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)

add_library(stele_test_main STATIC support/test_main.cc)

# For suites that run the real programs: `USES test_process`, and add_dependencies on the tools.
add_library(stele_test_process STATIC support/process.cc)
target_link_libraries(stele_test_process PUBLIC stele_base)
target_compile_definitions(stele_test_process PRIVATE STELE_BIN_DIR="${PROJECT_BINARY_DIR}/bin")

# One doctest program, NAME_test, from the current folder's .cc files and the layers that it uses.
function(stele_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES")
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_test ${sources})
  list(TRANSFORM arg_USES PREPEND stele_)
  target_link_libraries(${name}_test PRIVATE stele_test_main ${arg_USES})
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

# Stands in for tests whose data, in STELE_CORPUS, is missing.
function(stele_skip_without_corpus name)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "no corpus at ${STELE_CORPUS}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "no corpus")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
