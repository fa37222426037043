cmake_minimum_required(VERSION 3.25)
project(stele VERSION 0.1.0 DESCRIPTION "A real-time analytical store that needs no server" LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

option(STELE_TESTS "Build the tests" ON)
option(STELE_BENCHMARKS "Build the microbenchmarks" OFF)
set(STELE_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")
set(STELE_CORPUS ${PROJECT_SOURCE_DIR}/../shared/corpus CACHE PATH "Other projects' test data; optional")

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

add_compile_options(-Wall -Wextra -Werror -fno-math-errno -ffp-contract=off)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # The floor gives POPCNT and SSE4.2. AVX2 and AVX-512 are chosen at run time.
  add_compile_options(-march=x86-64-v2)
  add_compile_definitions("HWY_DISABLED_TARGETS=HWY_SSE4")
endif()
if(STELE_SANITIZE)
  add_compile_options(-fsanitize=${STELE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${STELE_SANITIZE})
  add_compile_definitions(STELE_SANITIZED)
else()
  # Relocating a position-independent program costs every start about a millisecond.
  add_link_options(-no-pie)
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)

# Links a library's static archive, which starts faster than its shared object.
function(stele_link_static target)
  foreach(name ${ARGN})
    find_library(STELE_STATIC_${name} NAMES lib${name}.a REQUIRED)
    target_link_libraries(${target} PRIVATE ${STELE_STATIC_${name}})
  endforeach()
endfunction()

# One layer: the library stele_NAME, from every .cc file in the current folder and below.
# KERNELS compiles it at -O3, so that plain loops are vectorized.
function(stele_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "KERNELS" "" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  if(NOT sources)
    set(sources ${PROJECT_SOURCE_DIR}/libstore/base/cancellation.cc)
  endif()
  add_library(stele_${name} STATIC ${sources})
  target_include_directories(stele_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_features(stele_${name} PUBLIC cxx_std_20)
  list(TRANSFORM arg_USES PREPEND stele_)
  target_link_libraries(stele_${name} PUBLIC ${arg_USES})
  if(arg_KERNELS)
    target_compile_options(stele_${name} PRIVATE $<$<CONFIG:Release>:-O3>)
  endif()
endfunction()

# Each layer may use only those before it.
foreach(layer base column encoding segment catalog table compaction)
  add_subdirectory(libstore/${layer})
endforeach()
foreach(layer sql expr plan optimizer formats explain files pipeline operators views load session
              cluster server)
  add_subdirectory(libexec/${layer})
endforeach()
add_subdirectory(cli)

if(STELE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(STELE_BENCHMARKS)
  add_subdirectory(bench)
endif()

# Installing and packaging. Each tool installs itself.
include(GNUInstallDirs)
add_subdirectory(man)
add_subdirectory(libstore)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Stele authors")
set(CPACK_PACKAGE_DESCRIPTION "Tools that load, upsert and query columnar tables in a directory,
with their manual and the storage library for C++.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# For mirror-postgres, and for convert_tz().
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "postgresql-client, python3, tzdata")
# Only a program that links libstore needs these.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libbz2-dev, libfmt-dev, libhwy-dev, liblz4-dev, libroaring-dev, \
librocksdb-dev, libsnappy-dev, libxxhash-dev, libzstd-dev, zlib1g-dev")
include(CPack)
