stele_test(model USES session)
