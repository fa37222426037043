stele_layer(column KERNELS USES base)
target_link_libraries(stele_column PRIVATE roaring)
