stele_tool(tabletd USES cluster server)

include(GNUInstallDirs)
# The unit names the program by its absolute path, and the prefix may be chosen as late as here.
install(CODE "
  set(bin \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_BINDIR}\")
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/tabletd.service\"
                 \"${CMAKE_CURRENT_BINARY_DIR}/tabletd.service\" @ONLY)")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tabletd.service DESTINATION lib/systemd/system)
