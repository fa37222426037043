stele_test(csv USES formats)
target_link_libraries(csv_test PRIVATE hwy::hwy)
