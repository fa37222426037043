#pragma once

#include <memory>
#include <optional>
#include <string>

#include "libexec/sql/script.h"
#include "libexec/sql/statement_syntax.h"
#include "libstore/table/store.h"

namespace stele {

// What a session keeps from BEGIN until COMMIT or ROLLBACK. Any statement that fails in between
// aborts the transaction, and nothing else runs until one of the two ends it.
class SessionTransaction {
 public:
  // Null outside a transaction, and in an aborted one.
  Transaction* get() const { return transaction_.get(); }
  bool is_open() const { return begun_at_.has_value(); }

  // Throws if the statement cannot run now.
  void Admit(const StatementText& text, const ast::Statement& statement) const;
  void Abort() { transaction_.reset(); }

  void Begin(Store& store, const StatementText& text);
  // Both end it, whatever they throw. REQUIRES: is_open().
  void Commit();
  void Rollback();
  // Rolls back, with an Error that points to the BEGIN. Does nothing outside a transaction.
  void RequireEnded();

 private:
  std::unique_ptr<Transaction> transaction_;
  std::optional<std::string> begun_at_;  // "file:line"
};

}  // namespace stele
