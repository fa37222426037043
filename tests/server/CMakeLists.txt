stele_test(server USES test_process)
add_dependencies(server_test tabletd tabletsql)
