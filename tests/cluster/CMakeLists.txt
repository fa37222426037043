stele_test(cluster USES cluster test_process)
