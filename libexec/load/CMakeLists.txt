stele_layer(load USES formats table)
