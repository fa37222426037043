stele_layer(session USES compaction explain formats load views)
target_compile_definitions(stele_session PRIVATE STELE_VERSION="${PROJECT_VERSION}")
