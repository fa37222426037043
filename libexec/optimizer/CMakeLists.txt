stele_layer(optimizer USES plan)
