stele_layer(table USES catalog segment)
