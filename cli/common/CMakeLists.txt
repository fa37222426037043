stele_layer(cli USES formats table)
# CLI11 is large and runs once; optimizing it would only slow the build.
set_source_files_properties(parse_arguments.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O0>)
target_compile_definitions(stele_cli PRIVATE STELE_VERSION="${PROJECT_VERSION}")

add_custom_target(tools)

# One installed program, from the current folder's .cc files and the layers that it uses.
function(stele_tool name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES")
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name} ${sources})
  list(TRANSFORM arg_USES PREPEND stele_)
  target_link_libraries(${name} PRIVATE stele_cli ${arg_USES})
  add_dependencies(tools ${name})
  target_link_options(${name} PRIVATE LINKER:--as-needed)
  install(TARGETS ${name})
endfunction()
