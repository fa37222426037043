#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "libexec/formats/byte_source.h"

namespace stele {

// What Stream Load calls CSV. Unlike in RFC 4180, a quote is ordinary text unless it is `enclose`.
struct DelimitedText {
  std::string separator = "\t";
  std::string line_end = "\n";  // That one drops a CR before it.
  std::optional<char> enclose = {};
  // Without it, a backslash does its work within enclosed fields only.
  std::optional<char> escape = {};
  bool trims_spaces = false;
  bool trims_quotes = false;
  uint64_t skip_lines = 0;

  // Of what AsCsv gives.
  char csv_separator() const;
};

// The same rows in RFC 4180, written so that the CSV reader has nothing to guess.
std::unique_ptr<ByteSource> AsCsv(std::unique_ptr<ByteSource> source, DelimitedText dialect);

}  // namespace stele
