stele_test(binder USES session)
