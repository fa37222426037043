stele_test(server USES test_process)
add_dependencies(server_test tabletd tabletsql)

# Debian's Python is the one that has Debian's PyMySQL and SQLAlchemy.
foreach(suite protocol connections grants drivers)
  add_test(NAME mysql_${suite} COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${suite}_test.py)
  set_tests_properties(mysql_${suite} PROPERTIES ENVIRONMENT STELE_BIN=${PROJECT_BINARY_DIR}/bin)
endforeach()
