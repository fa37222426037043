#include "libexec/server/server.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "libexec/files/file_confinement.h"
#include "libexec/server/account_record.h"
#include "libexec/server/addresses.h"
#include "libexec/server/http/http_listener.h"
#include "libexec/server/mysql/listener.h"
#include "libexec/server/server_context.h"
#include "libexec/server/upkeep/upkeep.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"

namespace stele {

namespace {

void RequirePasswordsOffLoopback(Store& store, const std::string& address) {
  if (SocketAddress::Resolve(address, 0).is_loopback()) return;
  for (const auto& [user, account] : ListAccounts(CatalogOf(*store.Read()))) {
    if (account.has_password()) continue;
    Fail(ErrorCode::kInvalid, "cannot listen on {} while user {} has no password; {}", address,
         QuoteForMessage(user),
         user == kRootUser ? "give it one with --root-password-file"
                           : "listen on 127.0.0.1, and give it one with ALTER USER");
  }
}

// Empty for none.
std::string CanonicalFilesFolder(const std::string& folder, const Store& store) {
  if (folder.empty()) return folder;
  std::error_code error;
  const std::filesystem::path path = std::filesystem::canonical(folder, error);
  if (!std::filesystem::is_directory(path, error)) {
    Fail(ErrorCode::kNotFound, "--files names {}, which is not a folder", folder);
  }
  const auto database = std::filesystem::weakly_canonical(store.directory(), error);
  const auto [in_folder, in_database] = std::ranges::mismatch(path, database);
  if (in_folder == path.end() || in_database == database.end()) {
    Fail(ErrorCode::kInvalid,
         "--files would let SQL read the database's own files; name another folder than {}",
         folder);
  }
  return path;
}

}  // namespace

// They stop in reverse order.
struct Server::Parts {
  ServerContext context;
  Upkeep upkeep{context.store, context.cluster};
  mysql::Listener mysql{context};
  HttpListener http{context, upkeep};
};

Server::Server(std::shared_ptr<Store> store, ServerOptions options, ClusterHooks cluster) {
  // The first commit creates the database.
  if (!store->Exists()) ChangeAccount(*store, std::string(kRootUser), [](auto&) {});
  RequirePasswordsOffLoopback(*store, options.address);
  ConfineFiles(CanonicalFilesFolder(options.files_folder, *store));
  parts_.reset(new Parts{{std::move(store), std::move(options), std::move(cluster)}});
}

Server::~Server() = default;

uint16_t Server::mysql_port() const { return parts_->mysql.port(); }

uint16_t Server::http_port() const { return parts_->http.port(); }

}  // namespace stele
