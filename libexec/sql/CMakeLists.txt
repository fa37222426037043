stele_layer(sql USES column)
stele_link_static(stele_sql utf8proc)
