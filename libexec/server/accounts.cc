#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <algorithm>

#include "libexec/server/account_record.h"
#include "libstore/catalog/record_fields.h"
#include "libstore/table/stored_snapshot.h"
#include "libstore/table/stored_transaction.h"

namespace stele {

STELE_RECORD(AccountRecord, sha1_verifier, sha256_verifier, grants, id)

namespace {

constexpr AuthMethod kAuthMethods[] = {AuthMethod::kNative, AuthMethod::kCachingSha2};

std::string Digest(AuthMethod method, std::string_view bytes) {
  unsigned char digest[EVP_MAX_MD_SIZE];
  unsigned size = 0;
  const EVP_MD* const hash = method == AuthMethod::kNative ? EVP_sha1() : EVP_sha256();
  Ensure(EVP_Digest(bytes.data(), bytes.size(), digest, &size, hash, nullptr) == 1,
         "OpenSSL has SHA-1 and SHA-256");
  return {digest, digest + size};
}

std::string VerifierOf(AuthMethod method, std::string_view password_hash) {
  std::string hex;
  for (const unsigned char byte : Digest(method, password_hash)) hex += fmt::format("{:02X}", byte);
  return hex;
}

std::string BytesOfHex(const std::string& hex) {
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  }
  return bytes;
}

const std::string& StoredVerifier(const AccountRecord& account, AuthMethod method) {
  return method == AuthMethod::kNative ? account.sha1_verifier : account.sha256_verifier;
}

bool IsHashRight(const AccountRecord& account, AuthMethod method, std::string_view password_hash) {
  const std::string& stored = StoredVerifier(account, method);
  const std::string given = VerifierOf(method, password_hash);
  return stored.size() == given.size() &&
         CRYPTO_memcmp(stored.data(), given.data(), given.size()) == 0;
}

}  // namespace

std::string_view AuthMethodName(AuthMethod method) {
  return method == AuthMethod::kNative ? "mysql_native_password" : "caching_sha2_password";
}

std::optional<AuthMethod> FindAuthMethod(std::string_view name) {
  const auto* const found = std::ranges::find(kAuthMethods, name, AuthMethodName);
  return found == std::end(kAuthMethods) ? std::nullopt : std::optional(*found);
}

bool AccountRecord::Allows(AuthMethod method) const {
  return !has_password() || !StoredVerifier(*this, method).empty();
}

void AccountRecord::SetPassword(std::string_view password, std::optional<AuthMethod> only) {
  const auto verifier = [&](AuthMethod method) {
    if (password.empty() || only.value_or(method) != method) return std::string();
    return VerifierOf(method, Digest(method, password));
  };
  sha1_verifier = verifier(AuthMethod::kNative);
  sha256_verifier = verifier(AuthMethod::kCachingSha2);
}

// The proof is the password's hash, masked with a hash of the nonce and the verifier.
bool AccountRecord::IsProofRight(AuthMethod method, std::string_view nonce,
                                 std::string_view proof) const {
  if (!has_password()) return proof.empty() || proof == std::string_view("\0", 1);
  std::string salted = BytesOfHex(StoredVerifier(*this, method));
  salted.insert(method == AuthMethod::kNative ? 0 : salted.size(), nonce);
  std::string password_hash = Digest(method, salted);
  if (proof.size() != password_hash.size()) return false;
  for (size_t i = 0; i < proof.size(); ++i) password_hash[i] ^= proof[i];
  return IsHashRight(*this, method, password_hash);
}

Privilege AccountRecord::PrivilegeOn(const std::string& database) const {
  const auto granted = [&](const std::string& name) {
    const auto found = grants.find(name);
    return found == grants.end() ? Privilege::kNone : found->second;
  };
  return std::max(granted(database), granted(std::string(kEveryDatabase)));
}

const CatalogState& CatalogOf(const Snapshot& snapshot) {
  return dynamic_cast<const StoredSnapshot&>(snapshot).state();
}

std::optional<AccountRecord> FindAccount(const CatalogState& state, std::string_view user) {
  auto account = FindRecord<AccountRecord>(state, AccountRecord::Key(user));
  if (account || user != kRootUser) return account;
  return AccountRecord{"", "", {{std::string(kEveryDatabase), Privilege::kAdmin}}};
}

std::map<std::string, AccountRecord> ListAccounts(const CatalogState& state) {
  std::map<std::string, AccountRecord> accounts;
  accounts.emplace(kRootUser, *FindAccount(state, kRootUser));
  const std::string prefix = AccountRecord::Key("");
  for (const auto& [key, value] : state.Scan(KeyRange::WithPrefix(prefix), CatalogState::kAll)) {
    accounts.emplace(key.substr(prefix.size()), DecodeRecord<AccountRecord>(value));
  }
  return accounts;
}

void ChangeAccount(Store& store, const std::string& user,
                   const std::function<void(std::optional<AccountRecord>&)>& change) {
  const std::unique_ptr<Transaction> transaction = store.Begin();
  CatalogTransaction::From(*transaction).Change({}, [&](CatalogEdit& edit) {
    std::optional<AccountRecord> account = FindAccount(edit, user);
    change(account);
    if (account) {
      edit.Put(AccountRecord::Key(user), EncodeRecord(*account));
    } else {
      edit.Delete(AccountRecord::Key(user));
    }
  });
  transaction->Commit();
}

bool IsPasswordRight(Store& store, const std::string& user, std::string_view password) {
  const std::optional<AccountRecord> account = FindAccount(CatalogOf(*store.Read()), user);
  if (!account || !account->has_password()) return account && password.empty();
  return std::ranges::any_of(kAuthMethods, [&](AuthMethod method) {
    return IsHashRight(*account, method, Digest(method, password));
  });
}

Privilege PrivilegeOf(Store& store, const std::string& user, const std::string& database) {
  if (user == kRootUser) return Privilege::kAdmin;
  const std::optional<AccountRecord> account = FindAccount(CatalogOf(*store.Read()), user);
  return account ? account->PrivilegeOn(database) : Privilege::kNone;
}

}  // namespace stele
