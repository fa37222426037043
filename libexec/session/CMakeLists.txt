stele_layer(session USES formats operators optimizer)
