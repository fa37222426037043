if(EXISTS ${STELE_CORPUS}/tpch)
  stele_test(tpch USES test_process)
  add_dependencies(tpch_test tabletsql loadtool)
  target_compile_definitions(tpch_test PRIVATE
    TPCH_DATA="${STELE_CORPUS}/tpch" TPCH_SCHEMA="${PROJECT_SOURCE_DIR}/bench/tpch.sql")
else()
  stele_skip_without_corpus(tpch)
endif()
