stele_layer(formats KERNELS USES column)
stele_link_static(stele_formats utf8proc)
