#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "libexec/server/client_access.h"
#include "libexec/server/client_transactions.h"
#include "libexec/server/server_context.h"
#include "libexec/sql/placeholders.h"
#include "libexec/sql/token_stream.h"

// The statements that a server runs itself, because they concern users, connections or drivers.
namespace stele {

// A row of SHOW WARNINGS.
struct Diagnostic {
  bool is_error = false;
  uint16_t number = 0;
  std::string message;
};

// What a connection keeps between statements.
struct ClientState {
  ServerContext& server;
  Activity& activity;
  const std::string user;
  Session session{server.store};
  ClientSettings settings{server.options};
  ClientAccess access{user, activity.id(), settings};
  ClientTransactions transactions{*server.store, session.transaction(), settings};
  std::vector<Diagnostic> diagnostics = {};  // Of the last statement.
  // Runs one of a session's statements, as a part of one of these.
  std::function<StatementResult(const StatementText&, const Placeholders*, ResultWriter&)>
      run_in_session = {};
};

// A statement that is being parsed.
struct ServerSource {
  const StatementText& text;
  const Placeholders* placeholders;
  TokenStream& in;
  ClientState& client;
};

// A parsed statement, which may refer to the text, the placeholders and the client.
using ServerAction = std::function<StatementResult(ResultWriter& results)>;

// Each returns null, having taken nothing, if the statement is not of its kind.
ServerAction AcceptAccountStatement(const ServerSource& source);
ServerAction AcceptSettingStatement(const ServerSource& source);
ServerAction AcceptListingStatement(const ServerSource& source);
ServerAction AcceptKill(const ServerSource& source);

// Throws unless `in` is at the statement's end.
void ExpectStatementEnd(TokenStream& in);

}  // namespace stele
