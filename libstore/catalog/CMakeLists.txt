stele_layer(catalog USES column)
