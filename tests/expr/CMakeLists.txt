stele_test(expr USES expr)
target_link_libraries(expr_test PRIVATE hwy::hwy)
target_compile_definitions(expr_test PRIVATE STELE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
