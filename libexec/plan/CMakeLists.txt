stele_layer(plan USES sql expr table)
