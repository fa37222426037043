stele_layer(cluster USES session)

find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++ protobuf-lite)
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

set(folder ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${folder})
set(protocols net/etcd.proto net/node.proto catalog/cluster_records.proto)
list(TRANSFORM protocols PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(generated net/etcd.pb.cc net/etcd.grpc.pb.cc net/node.pb.cc net/node.grpc.pb.cc
              catalog/cluster_records.pb.cc)
list(TRANSFORM generated PREPEND ${folder}/)
add_custom_command(
  OUTPUT ${generated}
  COMMAND ${PROTOC} -I${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${folder} --grpc_out=${folder}
          --plugin=protoc-gen-grpc=${GRPC_PLUGIN} ${protocols}
  DEPENDS ${protocols})
add_custom_target(generate_protocols DEPENDS ${generated})

add_library(stele_protocols STATIC ${generated})
add_dependencies(stele_protocols generate_protocols)
set_target_properties(stele_protocols PROPERTIES UNITY_BUILD ON)
target_compile_options(stele_protocols PRIVATE $<$<CONFIG:Release>:-O1>)
target_include_directories(stele_protocols SYSTEM PUBLIC ${folder})
target_link_libraries(stele_protocols PUBLIC PkgConfig::GRPC)
target_link_libraries(stele_cluster PUBLIC stele_protocols)
target_compile_definitions(stele_cluster PRIVATE STELE_VERSION="${PROJECT_VERSION}")
