stele_layer(column KERNELS USES base)
