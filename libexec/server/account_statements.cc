// CREATE, ALTER and DROP USER, SET PASSWORD, GRANT, REVOKE, SHOW GRANTS and KILL.
#include <algorithm>
#include <utility>

#include "libexec/formats/result_table.h"
#include "libexec/server/addresses.h"
#include "libexec/server/server_statements.h"
#include "libexec/sql/own_catalog.h"
#include "libstore/base/names.h"
#include "libstore/catalog/sql_text.h"

namespace stele {
namespace {

constexpr size_t kMaxUserBytes = 64;

struct PrivilegeSpelling {
  std::string_view phrase;
  Privilege privilege;
  bool is_narrower = false;  // Than the privilege that stands for it here.
};

// A longer phrase stands before its own beginning.
constexpr PrivilegeSpelling kPrivilegeSpellings[] = {
    {"READ", Privilege::kRead},
    {"SELECT", Privilege::kRead},
    {"SELECT_PRIV", Privilege::kRead},
    {"SHOW VIEW", Privilege::kRead, true},
    {"SHOW_VIEW_PRIV", Privilege::kRead, true},
    {"WRITE", Privilege::kWrite},
    {"LOAD_PRIV", Privilege::kWrite},
    {"INSERT", Privilege::kWrite, true},
    {"UPDATE", Privilege::kWrite, true},
    {"DELETE", Privilege::kWrite, true},
    {"ADMIN", Privilege::kAdmin},
    {"ADMIN_PRIV", Privilege::kAdmin},
    {"ALL PRIVILEGES", Privilege::kAdmin},
    {"ALL", Privilege::kAdmin},
    {"ALTER", Privilege::kAdmin, true},
    {"ALTER_PRIV", Privilege::kAdmin, true},
    {"CREATE VIEW", Privilege::kAdmin, true},
    {"CREATE", Privilege::kAdmin, true},
    {"CREATE_PRIV", Privilege::kAdmin, true},
    {"DROP", Privilege::kAdmin, true},
    {"DROP_PRIV", Privilege::kAdmin, true},
    {"GRANT_PRIV", Privilege::kAdmin, true},
    {"INDEX", Privilege::kAdmin, true},
};

struct NewPassword {
  std::string text;
  std::optional<AuthMethod> method;
};

using AccountChange = std::function<void(std::optional<AccountRecord>&)>;

[[noreturn]] void FailNoUser(const std::string& user) {
  Fail(ErrorCode::kNotFound, "user {} does not exist", QuoteForMessage(user));
}

void RequireAdmin(const ClientState& client) {
  client.access.Require(Privilege::kAdmin, std::string(kEveryDatabase));
}

void Commit(ClientState& client, const std::string& user, const AccountChange& change) {
  client.transactions.BeforeChangingAlone();
  if (client.session.in_transaction()) {
    Fail(ErrorCode::kUnsupported,
         "a change of users or grants is not supported inside a transaction; run it after COMMIT");
  }
  ChangeAccount(*client.server.store, user, change);
}

void RequireSafe(const NewPassword& password, const ServerOptions& options) {
  if (!password.text.empty() || SocketAddress::Resolve(options.address, 0).is_loopback()) return;
  Fail(ErrorCode::kInvalid, "a user needs a password, since the server listens on {}",
       options.address);
}

class AccountParser {
 public:
  explicit AccountParser(const ServerSource& source) : in_(source.in), client_(source.client) {}

  ServerAction Accept() {
    if (in_.Accept("CREATE USER")) return ParseCreate();
    if (in_.Accept("ALTER USER")) return ParseAlter();
    if (in_.Accept("SET PASSWORD")) return ParseSetPassword();
    if (in_.Accept("DROP USER")) return ParseDrop();
    if (in_.Accept("GRANT")) return ParseGrant(true);
    if (in_.Accept("REVOKE")) return ParseGrant(false);
    if (in_.Accept("SHOW ALL GRANTS")) return ShowGrants(std::nullopt);
    if (in_.Accept("SHOW GRANTS"))
      return ShowGrants(in_.Accept("FOR") ? ExpectUser() : client_.user);
    // Grants hold from their commit on.
    if (in_.Accept("FLUSH PRIVILEGES")) return [](ResultWriter&) { return StatementResult{}; };
    return nullptr;
  }

 private:
  std::string ExpectNameOrString(std::string_view what) {
    return in_.kind() == TokenKind::kString ? in_.ExpectString(what) : in_.ExpectName(what).text;
  }

  std::string ExpectUser() {
    if (in_.Accept("CURRENT_USER ( )") || in_.Accept("CURRENT_USER") || in_.Accept("USER ( )")) {
      return client_.user;
    }
    const size_t offset = in_.offset();
    std::string user = ExpectNameOrString("a user's name");
    const auto is_barred = [](unsigned char c) { return c < ' ' || c == ':' || c == '@'; };
    if (user.empty() || user.size() > kMaxUserBytes || std::ranges::any_of(user, is_barred)) {
      in_.FailAt(offset, ErrorCode::kInvalid,
                 fmt::format("a user's name has 1 to {} bytes, and no : or @", kMaxUserBytes));
    }
    if (in_.Accept("@") && ExpectNameOrString("a host") != "%") {
      in_.Refuse(offset, "a user of one host", "write '%', or leave the host out");
    }
    return user;
  }

  // After IDENTIFIED.
  NewPassword ExpectIdentification() {
    NewPassword password;
    if (in_.Accept("WITH")) {
      const size_t offset = in_.offset();
      const std::string name = ToLower(ExpectNameOrString("a method"));
      password.method = FindAuthMethod(name);
      if (!password.method) {
        in_.Refuse(offset, "the method " + QuoteForMessage(name),
                   "use mysql_native_password or caching_sha2_password");
      }
    }
    static constexpr Refusal kRefused[] = {{"BY PASSWORD", "a hashed password"},
                                           {"AS", "a hashed password"}};
    in_.RefuseAny(kRefused);
    in_.Expect("BY");
    password.text = in_.ExpectString("the password");
    return password;
  }

  ServerAction ParseCreate() {
    const bool if_not_exists = in_.Accept("IF NOT EXISTS");
    const std::string user = ExpectUser();
    const NewPassword password = in_.Accept("IDENTIFIED") ? ExpectIdentification() : NewPassword();
    return [=, &client = client_](ResultWriter&) {
      RequireAdmin(client);
      RequireSafe(password, client.server.options);
      Commit(client, user, [&](std::optional<AccountRecord>& account) {
        if (account && if_not_exists) return;
        if (account)
          Fail(ErrorCode::kAlreadyExists, "user {} already exists", QuoteForMessage(user));
        account.emplace().id = RandomId();
        account->SetPassword(password.text, password.method);
      });
      return StatementResult{};
    };
  }

  ServerAction ParseAlter() {
    const bool if_exists = in_.Accept("IF EXISTS");
    const std::string user = ExpectUser();
    in_.Expect("IDENTIFIED");
    return ChangePassword(user, ExpectIdentification(), if_exists);
  }

  ServerAction ParseSetPassword() {
    const std::string user = in_.Accept("FOR") ? ExpectUser() : client_.user;
    in_.Expect("=");
    const bool is_call = in_.Accept("PASSWORD (");
    const NewPassword password{in_.ExpectString("the password"), std::nullopt};
    if (is_call) in_.Expect(")");
    return ChangePassword(user, password, false);
  }

  ServerAction ChangePassword(const std::string& user, const NewPassword& password,
                              bool if_exists) {
    return [=, &client = client_](ResultWriter&) {
      if (user != client.user) RequireAdmin(client);
      RequireSafe(password, client.server.options);
      Commit(client, user, [&](std::optional<AccountRecord>& account) {
        if (account) return account->SetPassword(password.text, password.method);
        if (!if_exists) FailNoUser(user);
      });
      return StatementResult{};
    };
  }

  ServerAction ParseDrop() {
    const bool if_exists = in_.Accept("IF EXISTS");
    return [if_exists, user = ExpectUser(), &client = client_](ResultWriter&) {
      RequireAdmin(client);
      if (user == kRootUser) Fail(ErrorCode::kInvalid, "root cannot be dropped");
      Commit(client, user, [&](std::optional<AccountRecord>& account) {
        if (!account && !if_exists) FailNoUser(user);
        account.reset();
      });
      return StatementResult{};
    };
  }

  const PrivilegeSpelling& ExpectPrivilege() {
    for (const PrivilegeSpelling& spelling : kPrivilegeSpellings) {
      if (!in_.Accept(spelling.phrase)) continue;
      if (in_.At("(")) in_.Refuse(in_.offset(), "a grant on columns", "grant it on database.*");
      return spelling;
    }
    in_.Unexpected("READ, WRITE or ADMIN");
  }

  // Returns the database, or kEveryDatabase.
  std::string ExpectGrantObject() {
    if (in_.Accept("* . * . *") || in_.Accept("* . *") || in_.Accept("ALL DATABASES")) {
      return std::string(kEveryDatabase);
    }
    const bool is_bare = in_.Accept("DATABASE") || in_.Accept("ALL TABLES IN DATABASE");
    ast::Identifier name = in_.ExpectName("a database name");
    if (!is_bare && IsOwnCatalog(name.text) && in_.spelling(2) == "." && in_.Accept(".")) {
      if (in_.Accept("* . *")) return std::string(kEveryDatabase);
      name = in_.ExpectName("a database name");
    }
    if (!is_bare && !in_.Accept(". *")) {
      in_.Refuse(name.offset, "a grant on a table", "grant it on database.*");
    }
    if (name.text == kEveryDatabase) in_.Refuse(name.offset, "a grant on a database named *");
    return name.text;
  }

  ServerAction ParseGrant(bool grants) {
    std::vector<PrivilegeSpelling> named;
    do {
      named.push_back(ExpectPrivilege());
      // All means to keep nothing.
      if (!grants && named.back().phrase.starts_with("ALL"))
        named.back().privilege = Privilege::kRead;
    } while (in_.Accept(","));
    in_.Expect("ON");
    const std::string database = ExpectGrantObject();
    in_.Expect(grants ? "TO" : "FROM");
    if (in_.At("ROLE")) in_.Refuse(in_.offset(), "a role");
    if (!in_.At("USER (")) in_.Accept("USER");
    const std::string user = ExpectUser();
    const auto by_reach = [](const PrivilegeSpelling& spelling) {
      return std::pair(spelling.privilege, !spelling.is_narrower);
    };
    const PrivilegeSpelling chosen =
        grants ? std::ranges::max(named, {}, by_reach) : std::ranges::min(named, {}, by_reach);
    if (grants && in_.At("WITH GRANT OPTION") && chosen.privilege != Privilege::kAdmin) {
      in_.Refuse(in_.offset(), "WITH GRANT OPTION", "only ADMIN may grant");
    }
    if (grants) in_.Accept("WITH GRANT OPTION");
    return [=, &client = client_](ResultWriter&) {
      client.access.Require(Privilege::kAdmin, database);
      if (user == kRootUser) Fail(ErrorCode::kInvalid, "root always has ADMIN on *.*");
      StatementResult result;
      Commit(client, user, [&](std::optional<AccountRecord>& account) {
        if (!account) FailNoUser(user);
        result.warnings = grants ? Grant(chosen, database, *account)
                                 : Revoke(chosen.privilege, database, *account);
      });
      return result;
    };
  }

  // Both return warnings.
  static std::vector<std::string> Grant(const PrivilegeSpelling& given, const std::string& database,
                                        AccountRecord& account) {
    Privilege& held = account.grants[database];
    held = std::max(held, given.privilege);
    if (!given.is_narrower) return {};
    return {fmt::format("{} is granted as {}, which allows more", given.phrase,
                        PrivilegeName(given.privilege))};
  }

  static std::vector<std::string> Revoke(Privilege taken, const std::string& database,
                                         AccountRecord& account) {
    Privilege& held = account.grants[database];
    held = std::min(held, static_cast<Privilege>(static_cast<int>(taken) - 1));
    if (held == Privilege::kNone) account.grants.erase(database);
    std::vector<std::string> warnings;
    for (const auto& [other, privilege] : account.grants) {
      if (privilege < taken || (other != kEveryDatabase && database != kEveryDatabase)) continue;
      warnings.push_back(fmt::format("the user still has {} on {}", PrivilegeName(privilege),
                                     GrantObjectSql(other)));
    }
    return warnings;
  }

  // Of one user, or of all.
  ServerAction ShowGrants(const std::optional<std::string>& user) {
    return [user, &client = client_](ResultWriter& results) {
      if (user != client.user) RequireAdmin(client);
      const auto accounts = ListAccounts(CatalogOf(*client.server.store->Read()));
      if (user && !accounts.contains(*user)) FailNoUser(*user);
      ResultTable listing({TextColumn(user ? fmt::format("Grants for {}@%", *user) : "Grants")});
      for (auto [name, account] : accounts) {
        if (user.value_or(name) != name) continue;
        if (account.grants.empty()) account.grants.emplace(kEveryDatabase, Privilege::kNone);
        for (const auto& [database, privilege] : account.grants) {
          listing.AddRow({Value::Text(fmt::format("GRANT {} ON {} TO {}", PrivilegeName(privilege),
                                                  GrantObjectSql(database), QuoteText(name)))});
        }
      }
      return StatementResult{.returned_rows = true, .rows = listing.WriteTo(results)};
    };
  }

  TokenStream& in_;
  ClientState& client_;
};

}  // namespace

ServerAction AcceptAccountStatement(const ServerSource& source) {
  return AccountParser(source).Accept();
}

ServerAction AcceptKill(const ServerSource& source) {
  TokenStream& in = source.in;
  if (!in.Accept("KILL")) return nullptr;
  const bool keeps_connection = !in.Accept("CONNECTION") && in.Accept("QUERY");
  const uint64_t id = in.ExpectCount("a connection's id");
  return [=, &client = source.client](ResultWriter&) {
    const auto all = client.server.activities.All();
    const auto found = std::ranges::find(all, id, &Activity::id);
    if (found == all.end()) Fail(ErrorCode::kNotFound, "connection {} does not exist", id);
    if ((*found)->status().user != client.user) RequireAdmin(client);
    if (keeps_connection) {
      (*found)->Cancel("the statement was cancelled by KILL QUERY");
    } else {
      (*found)->End("the connection was ended by KILL");
    }
    return StatementResult{};
  };
}

}  // namespace stele
