stele_layer(load USES compaction formats operators table)
stele_link_static(stele_load xxhash)
