#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/csv/read_text.h"

namespace stele {
namespace {

TEST_CASE("csv-spectrum's files give the rows of their JSON twins") {
  int files = 0;
  for (std::filesystem::path path : std::filesystem::directory_iterator(CORPUS_DIR)) {
    if (path.extension() != ".csv") continue;
    CAPTURE(path);
    std::ifstream csv(path, std::ios::binary);
    const std::string text(std::istreambuf_iterator<char>(csv), {});
    nlohmann::json rows = nlohmann::json::parse(std::ifstream(path.replace_extension(".json")));
    if (path.stem() == "location_coordinates") {
      // Upstream's twin is a bare object, with a phone number that its CSV does not have.
      rows["Contact Phone Number"] = "2095257564";
      rows = nlohmann::json::array({rows});
    }
    InputTarget target;
    for (const auto& member : rows[0].items()) {
      target.columns.push_back(Nullable(member.key(), DataType::String()));
    }
    std::string expected;
    for (const nlohmann::json& row : rows) {
      std::string shown;
      for (const nlohmann::json& value : row) shown += "|'" + value.get<std::string>() + "'";
      expected += "[" + shown.substr(1) + "]";
    }
    CHECK(ReadText(text, target) == expected);
    ++files;
  }
  CHECK(files >= 12);
}

}  // namespace
}  // namespace stele
