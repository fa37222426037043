stele_layer(expr KERNELS USES column)
