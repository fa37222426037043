stele_layer(load USES formats operators table)
stele_link_static(stele_load xxhash)
