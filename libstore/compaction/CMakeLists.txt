stele_layer(compaction USES table)
