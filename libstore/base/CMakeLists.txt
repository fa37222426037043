stele_layer(base)
target_link_libraries(stele_base PUBLIC fmt::fmt Threads::Threads)
