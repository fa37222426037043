#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "libexec/formats/result_writer.h"
#include "libexec/sql/script.h"
#include "libstore/table/store.h"

namespace stele {

class SessionTransaction;
struct BindContext;
struct ExplainOptions;
struct PlanDescription;
struct StatementHost;

struct StatementResult {
  bool returned_rows = false;  // Whether it is a kind of statement that does.
  uint64_t rows = 0;           // Returned, or written.
  std::vector<std::string> warnings = {};
};

// Runs statements one at a time, and keeps the current database and the settings between them.
// Each statement reads one version, and commits all of its changes or none; the statements from
// BEGIN to COMMIT do so together. Destroying the session rolls an open transaction back.
class Session {
 public:
  explicit Session(std::shared_ptr<Store> store);
  ~Session();

  // Binds :NAME in later statements to this text as a value.
  void SetParameter(const std::string& name, std::string value);
  const std::string& database() const;

  // An Error's message begins with the place: "report.sql:3:14: ".
  StatementResult Run(const StatementText& statement, ResultWriter& results);
  // Describes the plan of a query, INSERT, UPDATE or DELETE. Runs a SET or USE, and returns null.
  // Refuses every other statement, so the database never changes.
  std::unique_ptr<PlanDescription> Explain(const StatementText& statement,
                                           const ExplainOptions& options);
  // Call it when the input ends. If a transaction is open, it rolls that back and throws.
  void Finish();
  bool in_transaction() const;

  // For a server, which has statements and rules of its own.
  StatementResult Run(const StatementText& statement, ResultWriter& results, StatementHost& host);
  BindContext& scope();
  SessionTransaction& transaction();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stele
