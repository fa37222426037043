stele_layer(catalog USES column)
stele_link_static(stele_catalog rocksdb snappy z bz2 lz4 zstd)
