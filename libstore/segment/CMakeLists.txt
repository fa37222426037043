stele_layer(segment KERNELS USES encoding)
