add_test(NAME bench_answers COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/answers_test.py)
set_tests_properties(bench_answers PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/bench)
