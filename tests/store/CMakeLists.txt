stele_test(store USES table test_process)
stele_link_static(store_test z)
