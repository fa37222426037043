# The installed library: find_package(stele), then link stele::store.
add_library(stele_store INTERFACE)
target_link_libraries(stele_store INTERFACE stele_compaction)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/stele)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/stele)
foreach(layer base column encoding segment catalog table compaction store)
  set_target_properties(stele_${layer} PROPERTIES EXPORT_NAME ${layer})
  install(TARGETS stele_${layer} EXPORT stele-targets INCLUDES DESTINATION ${headers})
endforeach()
install(DIRECTORY ./ DESTINATION ${headers}/libstore FILES_MATCHING PATTERN *.h)
install(EXPORT stele-targets NAMESPACE stele:: DESTINATION ${package})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(stele-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES stele-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/stele-config-version.cmake
        DESTINATION ${package})
