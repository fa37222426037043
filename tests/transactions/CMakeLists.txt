stele_test(transactions USES session test_process)
add_dependencies(transactions_test tabletsql loadtool)
