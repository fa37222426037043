// slt_runner [--spill] FILE [SQL]...: runs a file of slt_file.h on an empty database, after any
// statements given, such as a SET disabled_passes. With --spill, operators have room for few rows.
#include <cstdio>
#include <string_view>

#include "libexec/operators/spill/memory_share.h"
#include "libstore/base/error.h"
#include "tests/sql/slt_script.h"
#include "tests/support/temp_directory.h"

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "--spill") {
    stele::CapMemoryShares(128);
    --argc;
    ++argv;
  }
  if (argc < 2) {
    fmt::print(stderr, "usage: slt_runner [--spill] FILE [SQL]...\n");
    return 2;
  }
  try {
    const stele::TempDirectory directory;
    return stele::RunSltFile(argv[1], stele::Store::Open(directory / "db"),
                             {{argv + 2, argv + argc}})
               ? 0
               : 1;
  } catch (const stele::Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
