stele_test(crash USES test_process)
add_dependencies(crash_test loadtool tabletsql tabletctl)
