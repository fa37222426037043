stele_layer(cluster USES session)
