stele_test(store USES compaction test_process)
stele_link_static(store_test z)
