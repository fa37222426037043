#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libexec/expr/functions/json_path.h"
#include "libexec/formats/byte_source.h"

namespace stele {

// Stream Load's json_root and jsonpaths.
struct JsonSelection {
  struct Field {
    std::string name;
    JsonPath path;
  };

  std::optional<JsonPath> root = {};  // Of a row, or an array of rows, within each object.
  std::vector<Field> fields = {};     // Empty: the row's own members.
};

// JSON Lines of the rows. One that is broken, or has no root or none of the fields, comes out as a
// row whose only key names no column.
std::unique_ptr<ByteSource> SelectJson(std::unique_ptr<ByteSource> source, JsonSelection selection);

}  // namespace stele
