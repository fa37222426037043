#pragma once

#include <optional>

#include "libexec/server/client_settings.h"
#include "libexec/session/session_transaction.h"

namespace stele {

// MySQL's rules on top of a session's transaction. With autocommit off, one begins by itself at
// the first read or write of a table, and a change of definitions commits it.
class ClientTransactions {
 public:
  ClientTransactions(Store& store, SessionTransaction& transaction, const ClientSettings& settings)
      : store_(store), transaction_(transaction), settings_(settings.digest()) {}

  // From SET TRANSACTION, in place of the session's settings until the next transaction ends.
  std::optional<bool> next_read_only;
  std::optional<bool> next_read_committed;

  // Whether a statement that fails before it writes can leave the transaction as it is.
  bool survives_failures() const { return is_implicit_ && !has_written_; }

  // Under READ COMMITTED, takes a transaction that has not written to the latest version.
  void MoveOn();
  void BeforeReading();
  void BeforeWriting();
  // For what commits by itself. Only a transaction that came from BEGIN stays open.
  void BeforeChangingAlone();
  // Returns false if there is nothing to do.
  bool BeforeControl(ast::TransactionControl control);
  void AfterStatement(bool has_failed);

 private:
  void Begin();
  void RequireWritable() const;
  void CommitImplicit();

  Store& store_;
  SessionTransaction& transaction_;
  const ClientSettings::Digest& settings_;
  bool is_implicit_ = false;
  bool has_written_ = false;  // In an earlier statement.
  bool is_writing_ = false;
  bool has_begun_ = false;  // Whether "the next transaction" has; a lone statement is one too.
};

}  // namespace stele
