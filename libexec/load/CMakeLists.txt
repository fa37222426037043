stele_layer(load USES formats table)
stele_link_static(stele_load xxhash)
