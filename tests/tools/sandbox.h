#pragma once

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "tests/support/process.h"
#include "tests/support/temp_directory.h"

namespace stele {

// A fixture that runs the real tools on a database in a fresh directory.
struct Sandbox {
  std::vector<std::string> Command(std::vector<std::string> words) const {
    words.insert(words.begin() + 1, {"--db", directory / "db"});
    return words;
  }
  ProcessResult Tool(std::vector<std::string> words, const std::string& input = "") const {
    return Run(Command(std::move(words)), input);
  }
  // Runs in the directory, with STELE_DB set.
  ProcessResult Shell(const std::string& script) const {
    return RunShell("cd '" + directory.path() + "'; export STELE_DB=db\n" + script);
  }
  // The stdout of a run that must succeed.
  std::string Output(std::vector<std::string> words, const std::string& input = "") const {
    const ProcessResult result = Tool(std::move(words), input);
    REQUIRE_MESSAGE(result.status == 0, result.err);
    return result.out;
  }
  std::string Sql(const std::string& sql) const {
    return Output({"tabletsql", "--no-header"}, sql);
  }

  // The table `numbers`, whose n is 0 to 99,999.
  void CreateNumbers() const {
    std::string rows;
    for (int n = 0; n < 100'000; ++n) rows += std::to_string(n) + '\n';
    Sql("CREATE TABLE numbers (n BIGINT) UNIQUE KEY (n) DISTRIBUTED BY HASH (n) BUCKETS 1");
    Output({"loadtool", "numbers"}, rows);
  }

  TempDirectory directory;
};

inline bool Contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

inline void CheckFails(const ProcessResult& result, int status, const std::string& message) {
  INFO(result.err);
  INFO(message);
  CHECK(result.status == status);
  CHECK(Contains(result.err, message));
}

}  // namespace stele
