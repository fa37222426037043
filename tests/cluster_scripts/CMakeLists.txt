stele_test(cluster_scripts USES cluster load slt)
target_compile_definitions(cluster_scripts_test PRIVATE
  SQL_SCRIPTS="${PROJECT_SOURCE_DIR}/tests/sql"
  TPCH_DATA="${STELE_CORPUS}/tpch" TPCH_SCHEMA="${PROJECT_SOURCE_DIR}/bench/tpch.sql")
