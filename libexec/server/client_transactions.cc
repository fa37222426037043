#include "libexec/server/client_transactions.h"

#include <utility>

#include "libexec/server/error_numbers.h"

namespace stele {

void ClientTransactions::MoveOn() {
  const bool reads_committed = next_read_committed.value_or(settings_.read_committed);
  if (reads_committed && transaction_.get() != nullptr && !has_written_ && !is_writing_) Begin();
}

void ClientTransactions::BeforeReading() {
  has_begun_ = true;
  if (transaction_.is_open() || settings_.autocommit) return MoveOn();
  Begin();
  is_implicit_ = true;
}

void ClientTransactions::BeforeWriting() {
  has_begun_ = true;
  RequireWritable();
  BeforeReading();
  is_writing_ = true;
}

void ClientTransactions::BeforeChangingAlone() {
  has_begun_ = true;
  RequireWritable();
  CommitImplicit();
  MoveOn();
  is_writing_ = transaction_.is_open();  // As TRUNCATE then is.
}

bool ClientTransactions::BeforeControl(ast::TransactionControl control) {
  has_begun_ = true;
  if (control != ast::TransactionControl::kBegin)
    return transaction_.is_open() || settings_.autocommit;
  CommitImplicit();
  return true;
}

void ClientTransactions::AfterStatement(bool has_failed) {
  // Nothing is lost by starting afresh.
  if (has_failed && survives_failures() && transaction_.get() == nullptr) transaction_.Rollback();
  has_written_ |= std::exchange(is_writing_, false);
  if (transaction_.is_open()) return;
  is_implicit_ = has_written_ = false;
  if (std::exchange(has_begun_, false)) next_read_only = next_read_committed = std::nullopt;
}

void ClientTransactions::Begin() { transaction_.Begin(store_, {"", std::string(kClientSource)}); }

void ClientTransactions::RequireWritable() const {
  if (!next_read_only.value_or(settings_.read_only)) return;
  Fail(ErrorCode::kInvalid, "the transaction is read-only; SET TRANSACTION READ WRITE undoes that");
}

void ClientTransactions::CommitImplicit() {
  if (!std::exchange(is_implicit_, false)) return;
  has_written_ = false;
  transaction_.Commit();
}

}  // namespace stele
