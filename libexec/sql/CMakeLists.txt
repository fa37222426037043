stele_layer(sql USES column)
