stele_layer(session USES compaction formats operators optimizer)
target_compile_definitions(stele_session PRIVATE STELE_VERSION="${PROJECT_VERSION}")
