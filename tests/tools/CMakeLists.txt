stele_test(tools USES test_process)
add_dependencies(tools_test tools)
