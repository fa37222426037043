find_package(OpenSSL REQUIRED)

stele_layer(server USES load session)
target_link_libraries(stele_server PRIVATE OpenSSL::SSL)
target_compile_definitions(stele_server PRIVATE STELE_VERSION="${PROJECT_VERSION}")
