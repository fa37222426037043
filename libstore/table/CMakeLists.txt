stele_layer(table USES catalog segment)
target_link_libraries(stele_table PRIVATE roaring)
# So that its plain loops are vectorized.
set_source_files_properties(packed_rows.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
