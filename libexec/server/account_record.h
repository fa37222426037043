#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "libexec/server/accounts.h"
#include "libstore/catalog/catalog.h"

namespace stele {

// Is admin of every database, and can be neither dropped nor limited.
inline constexpr std::string_view kRootUser = "root";
inline constexpr std::string_view kEveryDatabase = "*";

// How a client proves that it knows a password.
enum class AuthMethod : uint8_t { kNative, kCachingSha2 };
std::string_view AuthMethodName(AuthMethod method);
std::optional<AuthMethod> FindAuthMethod(std::string_view name);

// No backup holds these, and a restore leaves them as they are.
struct AccountRecord {
  // In hexadecimal, the hash of the password's hash; empty for a method that the user may not use.
  // Both are empty when there is no password.
  std::string sha1_verifier;
  std::string sha256_verifier;
  std::map<std::string, Privilege> grants;  // By database, or kEveryDatabase. Never kNone.
  uint64_t id = 0;                          // Tells it from an earlier user of the same name.

  static std::string Key(std::string_view user) { return "A" + std::string(user); }

  bool has_password() const { return !sha1_verifier.empty() || !sha256_verifier.empty(); }
  bool Allows(AuthMethod method) const;
  // For one method, or else for both.
  void SetPassword(std::string_view password, std::optional<AuthMethod> only = {});
  // Whether `proof` is what a client with the password makes of this nonce.
  bool IsProofRight(AuthMethod method, std::string_view nonce, std::string_view proof) const;
  Privilege PrivilegeOn(const std::string& database) const;
};

const CatalogState& CatalogOf(const Snapshot& snapshot);
std::optional<AccountRecord> FindAccount(const CatalogState& state, std::string_view user);
std::map<std::string, AccountRecord> ListAccounts(const CatalogState& state);

// Commits what `change` makes of the user's record, which is nothing for no such user. It may be
// called more than once.
void ChangeAccount(Store& store, const std::string& user,
                   const std::function<void(std::optional<AccountRecord>&)>& change);

}  // namespace stele
