# Each NAME.SECTION.md becomes a man page.
find_program(LOWDOWN lowdown REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.[1-8].md)
foreach(source ${sources})
  cmake_path(GET source STEM LAST_ONLY page)
  string(REGEX MATCH "^(.*)\\.([1-8])$" page ${page})
  string(TOUPPER ${CMAKE_MATCH_1} title)
  set(section ${CMAKE_MATCH_2})
  # Smart punctuation would turn the hyphens of --options into dashes.
  add_custom_command(
    OUTPUT ${page}
    COMMAND ${LOWDOWN} -s -Tman --out-no-smarty --parse-no-super --parse-no-intraemph
            -M title=${title} -M section=${section} -M "source=Stele ${PROJECT_VERSION}"
            -M "volume=Stele Manual" -o ${page} ${source}
    DEPENDS ${source}
    VERBATIM)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  list(APPEND pages ${page})
endforeach()
add_custom_target(manual ALL DEPENDS ${pages})
