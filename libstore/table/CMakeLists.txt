stele_layer(table USES catalog segment)
target_link_libraries(stele_table PRIVATE roaring)
