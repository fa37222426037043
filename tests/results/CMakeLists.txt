stele_test(results USES formats)
