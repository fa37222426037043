stele_layer(formats KERNELS USES column)
