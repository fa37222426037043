stele_test(operators USES operators)
