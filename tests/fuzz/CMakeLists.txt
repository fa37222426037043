# NAME_target.cc makes the test NAME_replay and, under the fuzz preset, the program NAME_fuzzer.
function(stele_fuzz name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LINK")
  list(TRANSFORM arg_USES PREPEND stele_)
  add_library(${name}_target OBJECT ${name}_target.cc)
  target_link_libraries(${name}_target PUBLIC ${arg_USES})
  target_link_options(${name}_target INTERFACE ${arg_LINK})
  add_executable(${name}_replay)
  target_link_libraries(${name}_replay PRIVATE ${name}_target replay_main)
  add_test(NAME fuzz_${name} COMMAND ${name}_replay)
  if(STELE_SANITIZE MATCHES "fuzzer")
    add_executable(${name}_fuzzer)
    target_link_libraries(${name}_fuzzer PRIVATE ${name}_target fuzzer_main -fsanitize=fuzzer)
  endif()
endfunction()

foreach(main replay_main fuzzer_main)
  add_library(${main} OBJECT ${main}.cc)
  target_link_libraries(${main} PUBLIC stele_base)
endforeach()

stele_fuzz(sql USES sql)
foreach(format csv json parquet changes)
  stele_fuzz(${format} USES formats)
endforeach()

set(checksum _ZN5stele8ChecksumESt4spanIKSt4byteLm18446744073709551615EE)  # stele::Checksum
stele_fuzz(segment USES segment LINK LINKER:--wrap=${checksum})
target_compile_definitions(segment_target PRIVATE STELE_CHECKSUM_SYMBOL="${checksum}")

# From their sources, since the server's layer would bring the whole engine into the fuzzer's build.
find_package(simdjson REQUIRED)
stele_fuzz(mysql USES base)
set(parser server/mysql/packets.cc server/mysql/prepared_statements.cc server/mysql/requests.cc
           formats/utf8.cc)
list(TRANSFORM parser PREPEND ${PROJECT_SOURCE_DIR}/libexec/)
target_sources(mysql_target PRIVATE ${parser})
target_link_libraries(mysql_target PUBLIC simdjson::simdjson)

stele_fuzz(http USES base)
set(parser http_wire.cc delimited_text.cc)
list(TRANSFORM parser PREPEND ${PROJECT_SOURCE_DIR}/libexec/server/http/)
target_sources(http_target PRIVATE ${parser})
