stele_test(http USES server test_process)
add_dependencies(http_test tabletd tabletsql)
