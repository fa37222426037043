find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(httplib REQUIRED cpp-httplib)

stele_layer(server USES load session)
target_link_libraries(stele_server PRIVATE OpenSSL::SSL ${httplib_LINK_LIBRARIES})
target_compile_definitions(stele_server PRIVATE STELE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(http/http_connection.cc PROPERTIES COMPILE_OPTIONS "${httplib_CFLAGS}")
