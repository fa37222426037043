stele_layer(encoding KERNELS USES column)
target_link_libraries(stele_encoding PRIVATE hwy::hwy)
stele_link_static(stele_encoding zstd xxhash)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # xxHash picks its instructions when it is compiled. Only kernels that have AVX2 call this copy.
  set_source_files_properties(checksum_avx2.cc PROPERTIES COMPILE_OPTIONS -mavx2)
endif()
