stele_layer(encoding KERNELS USES column)
target_link_libraries(stele_encoding PRIVATE hwy::hwy)
