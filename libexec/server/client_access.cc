#include "libexec/server/client_access.h"

#include <utility>
#include <variant>

#include "libexec/session/table_functions.h"
#include "libexec/sql/statistics_syntax.h"
#include "libexec/sql/stream_syntax.h"
#include "libexec/sql/view_syntax.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/catalog/sql_text.h"

namespace stele {

// It has no catch-all, so a new kind of statement does not compile until it is given a rule.
class ClientAccess::Demands {
 public:
  Demands(ClientAccess& access, const std::string& current) : access_(access), current_(current) {}

  bool changes() const { return changes_; }

  void operator()(const ast::QueryStatement&) {}
  void operator()(const ast::Set&) {}
  void operator()(ast::TransactionControl) {}
  void operator()(const ast::Use& use) { Need(kRead, use.database.text); }
  void operator()(const ast::Explain& explain) {
    if (explain.write != nullptr) std::visit(*this, explain.write->body);
    changes_ = false;
  }

  void operator()(const ast::Insert& insert) {
    Need(kWrite, insert.table.database);
    access_.for_streams_ = kWrite;  // It consumes them.
  }
  void operator()(const ast::Modify& modify) { Need(kWrite, modify.table().database); }
  void operator()(const ast::Truncate& truncate) { Need(kWrite, truncate.table.database); }

  void operator()(const ast::CreateDatabase& create) { Need(kAdmin, create.name.text); }
  void operator()(const ast::DropDatabase& drop) { Need(kAdmin, drop.name.text); }
  void operator()(const ast::CreateTable& create) { Need(kAdmin, create.table.database); }
  void operator()(const ast::CreateTableAs& create) { Need(kAdmin, create.table.database); }
  void operator()(const ast::CreateTableLike& create) {
    Need(kAdmin, create.table.database);
    Need(kRead, create.model.database);
  }
  void operator()(const ast::AlterTable& alter) {
    Need(kAdmin, alter.table.database);
    if (alter.name_change) NeedOther(*alter.name_change);
  }
  void operator()(const ast::DropTable& drop) { Need(kAdmin, drop.table.database); }
  void operator()(const ast::CreateView& create) { Need(kAdmin, create.view.database); }
  void operator()(const ast::DropView& drop) { Need(kAdmin, drop.view.database); }
  void operator()(const ast::Recover& recover) {
    if (recover.kind != ast::Recover::Kind::kDatabase) return Need(kAdmin, recover.table.database);
    Need(kAdmin, recover.name.text);
    if (!recover.new_name.empty()) Need(kAdmin, recover.new_name);
  }

  void operator()(const ast::Show& show) {
    using Kind = ast::Show::Kind;
    if (show.kind == Kind::kColocationGroups) return Need(kRead, std::string(kEveryDatabase));
    if (show.kind != Kind::kDatabases && show.kind != Kind::kVariables) {
      Need(kRead, show.object.database);
    }
  }

  void operator()(const std::shared_ptr<const ast::StatisticsStatement>& statement) {
    using Kind = ast::StatisticsStatement::Kind;
    const Kind kind = statement->kind;
    if (kind == Kind::kShowAnalyzeStatus || kind == Kind::kShowAnalyzeJobs ||
        kind == Kind::kShowStatsMeta || kind == Kind::kShowHistogramMeta ||
        kind == Kind::kShowAnalyze || kind == Kind::kShowTableStats ||
        kind == Kind::kShowColumnStats) {
      if (!statement->table.name.empty()) Need(kRead, statement->table.database);
      return;
    }
    const bool analyzes = kind == Kind::kAnalyzeTable || kind == Kind::kAnalyzeDatabase;
    Need(analyzes ? kWrite : kAdmin, statement->table.database);
  }

  void operator()(const std::shared_ptr<const ast::StreamStatement>& statement) {
    using Kind = ast::StreamStatement::Kind;
    const bool shows = statement->kind == Kind::kShow || statement->kind == Kind::kShowCreate;
    Need(shows ? kRead : kAdmin, statement->stream.database);
    if (statement->kind == Kind::kCreate) Need(kAdmin, statement->table.database);
  }

  void operator()(const std::shared_ptr<const ast::MaterializedViewStatement>& statement) {
    std::visit(*this, statement->body);
  }
  // It goes on reading its tables for whoever reads it, and may change how they are written.
  void operator()(const ast::CreateMaterializedView& create) {
    Need(kAdmin, create.table.database);
    access_.for_tables_ = kAdmin;
  }
  void operator()(const ast::AlterMaterializedView& alter) {
    Need(kAdmin, alter.view.database);
    if (const auto* const change = std::get_if<ast::NameChange>(&alter.change)) NeedOther(*change);
  }
  void operator()(const ast::DropMaterializedView& drop) {
    NeedView(kAdmin, drop.view, drop.on_table);
  }
  void operator()(const ast::ShowCreateMaterializedView& show) {
    NeedView(kRead, show.view, show.on_table);
  }
  void operator()(const ast::RefreshMaterializedView& refresh) {
    Need(kWrite, refresh.view.database);
  }
  void operator()(const ast::PauseViewJob& job) { Need(kAdmin, job.view.database); }
  void operator()(const ast::ListViews& list) { Need(kRead, list.object.database); }

 private:
  using enum Privilege;

  void Need(Privilege privilege, const std::string& database) {
    changes_ |= privilege > kRead;
    access_.Require(privilege, database.empty() ? current_ : database);
  }
  void NeedOther(const ast::NameChange& change) {
    if (!change.other.database.empty()) Need(kAdmin, change.other.database);
  }
  void NeedView(Privilege privilege, const ast::ObjectName& view,
                const std::optional<ast::ObjectName>& on_table) {
    Need(privilege, view.database);
    if (on_table) Need(privilege, on_table->database);
  }

  ClientAccess& access_;
  const std::string& current_;
  bool changes_ = false;
};

std::string_view PrivilegeName(Privilege privilege) {
  constexpr std::string_view kNames[] = {"USAGE", "READ", "WRITE", "ADMIN"};
  return kNames[static_cast<size_t>(privilege)];
}

std::string GrantObjectSql(const std::string& database) {
  return (database == kEveryDatabase ? database : QuoteName(database)) + ".*";
}

ClientAccess::ClientAccess(std::string user, uint32_t connection_id, const ClientSettings& settings)
    : user_(std::move(user)), connection_id_(connection_id), settings_(settings) {}

std::shared_ptr<const Snapshot> ClientAccess::Refresh(Store& store) {
  for_tables_ = for_streams_ = Privilege::kRead;
  if (is_root_) return nullptr;
  std::shared_ptr<const Snapshot> latest = store.Read();
  if (account_version_ == latest->version()) return latest;
  std::optional<AccountRecord> account = FindAccount(CatalogOf(*latest), user_);
  // Another user may have been given the name since.
  if (!account || (account_version_ && account->id != account_.id)) {
    Fail(ErrorCode::kInvalid, "access denied: user {} was dropped", QuoteForMessage(user_));
  }
  account_ = *std::move(account);
  account_version_ = latest->version();
  return latest;
}

bool ClientAccess::Check(const ast::Statement& statement, const std::string& current_database) {
  Demands demands(*this, current_database);
  std::visit(demands, statement.body);
  return demands.changes();
}

bool ClientAccess::Has(Privilege privilege, const std::string& database) const {
  return is_root_ || account_.PrivilegeOn(database) >= privilege ||
         (privilege == Privilege::kRead && IsInformationSchema(database));
}

void ClientAccess::Require(Privilege privilege, const std::string& database) const {
  if (Has(privilege, database)) return;
  Fail(ErrorCode::kInvalid, "access denied: {}user {} lacks {} on {}",
       database == kEveryDatabase ? "only a grant on all databases allows this, and " : "",
       QuoteForMessage(user_), PrivilegeName(privilege), GrantObjectSql(database));
}

std::optional<TypedValue> ClientAccess::Variable(const std::string& name, bool global) const {
  const Settings defaults = global ? settings_.Defaults() : Settings();
  const Settings& values = global ? defaults : settings_.values();
  const auto found = values.find(name);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

bool ClientAccess::MaySee(const std::string& database) const {
  return Has(Privilege::kRead, database);
}

void ClientAccess::CheckTables(const std::string& database) const {
  Require(for_tables_, database);
}

void ClientAccess::CheckStreams(const std::string& database) const {
  Require(for_streams_, database);
}

void ClientAccess::CheckFiles() const { Require(for_tables_, std::string(kEveryDatabase)); }

}  // namespace stele
