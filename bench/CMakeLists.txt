find_package(benchmark REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench-bin)

# Each NAME_bench.cc is a program of Google Benchmark cases, and may use any layer.
file(GLOB sources CONFIGURE_DEPENDS *_bench.cc)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE stele_session stele_load benchmark::benchmark_main)
endforeach()
