stele_test(parser USES sql)
