stele_test(loadtool USES test_process)
stele_link_static(loadtool_test zstd)
add_dependencies(loadtool_test loadtool tabletctl tabletsql)
