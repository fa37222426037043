#pragma once

#include <memory>
#include <optional>
#include <string>

#include "libexec/plan/binder/caller.h"
#include "libexec/server/account_record.h"
#include "libexec/server/client_settings.h"

namespace stele {

// What one client may do. The statement's own objects are checked here before it runs, and the
// tables that it reads as they are bound.
class ClientAccess final : public Caller {
 public:
  ClientAccess(std::string user, uint32_t connection_id, const ClientSettings& settings);

  // Begins a statement, under the grants as they are now. Returns the snapshot that it read them
  // from, which is null for root. Throws if the user was dropped.
  std::shared_ptr<const Snapshot> Refresh(Store& store);

  // Throws unless the user may run it. Returns whether it changes anything.
  bool Check(const ast::Statement& statement, const std::string& current_database);

  // On a database, or on kEveryDatabase.
  bool Has(Privilege privilege, const std::string& database) const;
  void Require(Privilege privilege, const std::string& database) const;
  bool is_admin() const override { return Has(Privilege::kAdmin, std::string(kEveryDatabase)); }

  const std::string& user() const override { return user_; }
  uint32_t connection_id() const override { return connection_id_; }
  std::optional<TypedValue> Variable(const std::string& name, bool global) const override;
  bool wants_mysql_spellings() const override { return settings_.digest().mysql_spellings; }
  bool MaySee(const std::string& database) const override;
  void CheckTables(const std::string& database) const override;
  void CheckStreams(const std::string& database) const override;
  void CheckFiles() const override;

 private:
  class Demands;

  const std::string user_;
  const uint32_t connection_id_;
  const ClientSettings& settings_;
  const bool is_root_ = user_ == kRootUser;
  std::optional<uint64_t> account_version_;
  AccountRecord account_;
  // What the running statement needs on the databases that it reads.
  Privilege for_tables_ = Privilege::kRead;
  Privilege for_streams_ = Privilege::kRead;
};

// As GRANT spells them.
std::string_view PrivilegeName(Privilege privilege);
std::string GrantObjectSql(const std::string& database);

}  // namespace stele
