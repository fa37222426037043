stele_test(base USES base)
