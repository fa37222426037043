stele_test(cluster USES cluster test_process)

# Debian's Python is the one that has Debian's PyMySQL.
foreach(suite article history)
  add_test(NAME cluster_${suite} COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${suite}_test.py)
endforeach()
add_test(NAME cluster_faults COMMAND ${PROJECT_SOURCE_DIR}/scripts/cluster-faults 1 --seed 1)
set_tests_properties(cluster_article cluster_faults PROPERTIES
  ENVIRONMENT STELE_BIN=${PROJECT_BINARY_DIR}/bin SKIP_RETURN_CODE 77)
