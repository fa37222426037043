stele_layer(server USES load session)
