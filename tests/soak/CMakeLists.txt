add_test(NAME soak COMMAND ${PROJECT_SOURCE_DIR}/scripts/soak 3 --busy 1 --bin ${PROJECT_BINARY_DIR}/bin)
