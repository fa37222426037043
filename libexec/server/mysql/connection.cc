#include "libexec/server/mysql/connection.h"

#include <optional>
#include <utility>

#include "libexec/formats/result_table.h"
#include "libexec/server/client_session.h"
#include "libexec/server/error_numbers.h"
#include "libexec/server/executable_comments.h"
#include "libexec/server/mysql/prepared_statements.h"
#include "libexec/server/mysql/replies.h"
#include "libexec/server/mysql/sign_in.h"
#include "libexec/session/view_listings.h"
#include "libstore/catalog/sql_text.h"

namespace stele::mysql {
namespace {

StatementText TextOf(std::string sql) {
  OpenExecutableComments(sql);
  return {std::move(sql), std::string(kClientSource)};
}

class Connection {
 public:
  Connection(ServerContext& server, Activity& activity, Socket& socket)
      : server_(server), activity_(activity), socket_(socket) {}

  // An error that comes this far ends the connection.
  void Serve(const TlsContext& tls) {
    try {
      Admit(sign_in_.Greet(activity_.id(), socket_, tls));
      while (!activity_.is_ended() && RunCommand()) {
      }
    } catch (const Error& error) {
      if (!session_) ++server_.metrics.refused_connections;
      replies_.Failure(error);
    }
    channel_.Flush();
  }

 private:
  void Admit(const SignInRequest& request) {
    capabilities_ = request.capabilities;
    replies_.SetCapabilities(capabilities_);
    sign_in_.Verify(request, *server_.store);
    prepared_.Clear();
    session_.emplace(server_, activity_, request.user);
    if (!request.database.empty()) session_->Use(request.database);
    NoteStatus();
    replies_.Ok();
  }

  void NoteStatus(bool has_more = false) {
    replies_.SetStatus((session_->in_transaction() ? kInTransaction : 0) |
                       (session_->autocommits() ? kAutocommit : 0) | (has_more ? kMoreResults : 0));
    socket_.SetTimeouts(session_->idle_timeout(), session_->write_timeout());
  }

  // Returns whether the client stays.
  bool RunCommand() {
    PayloadReader in(channel_.ReadCommand(server_.options.max_packet_bytes));
    const auto code = static_cast<CommandCode>(in.Integer(1));
    switch (code) {
      case CommandCode::kQuit:
        return false;
      case CommandCode::kChangeUser:
        Admit(ParseChangeUser(in, capabilities_));
        break;
      case CommandCode::kSendLongData:
        prepared_.AddLongData(in);
        break;
      case CommandCode::kCloseStatement:
        prepared_.Close(in);
        break;
      default:
        try {
          Answer(code, in);
        } catch (const std::exception&) {
          NoteStatus();
          replies_.Failure(CurrentError());
        }
    }
    return true;
  }

  void Answer(CommandCode code, PayloadReader in) {
    switch (code) {
      case CommandCode::kQuery:
        return Query(in.Rest());
      case CommandCode::kPrepare:
        return Prepare(TextOf(std::string(in.Rest())));
      case CommandCode::kExecute: {
        const PreparedStatements::Bound bound = prepared_.Bind(in);
        return Run(bound.text, &bound.placeholders);
      }
      case CommandCode::kResetStatement:
        prepared_.Reset(in);
        return replies_.Ok();
      case CommandCode::kPing:
        return replies_.Ok();
      case CommandCode::kInitDatabase:
        session_->Use(std::string(in.Rest()));
        return replies_.Ok();
      case CommandCode::kResetConnection:
        return ResetSession();
      case CommandCode::kFieldList:
        return ListFields(in);
      case CommandCode::kProcessKill:
        return Run(TextOf(fmt::format("KILL {}", in.Integer(4))));
      case CommandCode::kSetOption:
        capabilities_ =
            (capabilities_ & ~kMultiStatements) | (in.Integer(2) == 0 ? kMultiStatements : 0);
        return replies_.End();
      case CommandCode::kStatistics:
        return SendStatistics();
      default:
        Fail(ErrorCode::kUsage, "unknown command {:#04x}", static_cast<int>(code));
    }
  }

  void Query(std::string_view script) {
    if (script.empty()) Fail(ErrorCode::kSyntax, "the query is empty");
    ScriptSplitter splitter{std::string(kClientSource)};
    if (script.find("/*!") == script.npos) {  // Spares a copy.
      splitter.Feed(script);
    } else {
      splitter.Feed(TextOf(std::string(script)).sql);
    }
    splitter.Close();
    std::optional<StatementText> statement = splitter.Next();
    if (!statement) return replies_.Ok();
    while (statement) {
      std::optional<StatementText> next = splitter.Next();
      if (next && (capabilities_ & kMultiStatements) == 0) {
        Fail(ErrorCode::kSyntax,
             "{}:{}:{}: a second statement begins here, and the client has not allowed several",
             next->source, next->line, next->column);
      }
      Run(*statement, nullptr, next.has_value());
      statement = std::move(next);
    }
  }

  // Only prepared statements have placeholders, be there none in them.
  void Run(const StatementText& statement, const Placeholders* placeholders = nullptr,
           bool has_more = false) {
    using enum RowSender::Encoding;
    RowSender rows(replies_, placeholders != nullptr ? kBinary : kText);
    StatementResult result;
    try {
      result = session_->Run(statement, placeholders, rows);
    } catch (const Error&) {
      if (rows.is_disconnected()) throw Disconnected();
      throw;
    }
    NoteStatus(has_more);
    if (rows.has_begun()) return replies_.End(result.warnings.size());
    replies_.Ok(result.rows, result.warnings.size());
  }

  void Prepare(StatementText statement) {
    Placeholders placeholders = Placeholders::In(statement);
    std::vector<ResultColumn> columns = session_->Prepare(statement, placeholders);
    if (columns.size() > UINT16_MAX) columns.clear();
    const size_t count = placeholders.offsets.size();
    const uint32_t id = prepared_.Add(std::move(statement), std::move(placeholders));
    std::string& out = channel_.BeginPacket();
    AppendInteger(0, 1, out);
    AppendInteger(id, 4, out);
    AppendInteger(columns.size(), 2, out);
    AppendInteger(count, 2, out);
    AppendInteger(0, 1 + 2, out);  // Filler, and no warnings.
    channel_.EndPacket();
    replies_.Columns(std::vector<ResultColumn>(count, TextColumn("?")));
    replies_.Columns(columns);
  }

  void ResetSession() {
    prepared_.Clear();
    session_->Reset();
    NoteStatus();
    replies_.Ok();
  }

  void ListFields(PayloadReader in) {
    const std::string table(in.TerminatedText());
    const std::string pattern(in.TerminatedText());
    std::vector<ResultColumn> columns =
        session_->Prepare(TextOf("SELECT * FROM " + QuoteName(table)), {});
    std::erase_if(columns, [&](const ResultColumn& column) {
      return !pattern.empty() && !IsNameLike(column.name, pattern);
    });
    replies_.Fields(columns, table);
  }

  void SendStatistics() {
    const auto uptime = std::chrono::steady_clock::now() - server_.start;
    channel_.BeginPacket() +=
        fmt::format("Uptime: {}  Threads: {}  Questions: {}", uptime / std::chrono::seconds(1),
                    server_.metrics.open_connections.load(), server_.metrics.queries.load());
    channel_.EndPacket();
  }

  ServerContext& server_;
  Activity& activity_;
  Socket& socket_;
  PacketChannel channel_{socket_};
  Replies replies_{channel_};
  SignIn sign_in_{channel_};
  uint32_t capabilities_ = 0;
  std::optional<ClientSession> session_;
  PreparedStatements prepared_{server_.options.max_packet_bytes};
};

}  // namespace

void ServeConnection(ServerContext& server, Activity& activity, Socket& socket,
                     const TlsContext& tls) noexcept {
  try {
    Connection(server, activity, socket).Serve(tls);
  } catch (const Disconnected&) {
  } catch (const std::exception&) {  // Too little memory even to tell the client.
  }
}

}  // namespace stele::mysql
