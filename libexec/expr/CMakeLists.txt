stele_layer(expr KERNELS USES column)
target_link_libraries(stele_expr PRIVATE hwy::hwy)
stele_link_static(stele_expr utf8proc)
