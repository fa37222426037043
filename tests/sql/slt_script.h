#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "libexec/session/session.h"
#include "tests/sql/slt_file.h"

namespace stele {

struct SltOptions {
  std::vector<std::string> first_statements = {};
  // Called before each run of a record, with the number of runs so far. It says whether to make
  // this one, and may first change settings. By default each record runs once.
  std::function<bool(Session& session, const SltRecord& record, size_t runs)> prepare = {};
};

// Runs a file of slt_file.h on an empty database, prints what fails, and says whether all passed.
bool RunSltFile(const std::string& path, const std::shared_ptr<Store>& store,
                const SltOptions& options = {});

// Drops its rows.
void RunQuietly(Session& session, const std::string& sql);

}  // namespace stele
