stele_test(values USES column)
