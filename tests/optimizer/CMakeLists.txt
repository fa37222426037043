stele_test(optimizer USES session)
