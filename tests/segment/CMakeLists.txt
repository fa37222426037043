stele_test(segment USES segment)
target_link_libraries(segment_test PRIVATE hwy::hwy)
