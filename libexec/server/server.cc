#include "libexec/server/server.h"

#include <utility>

#include "libexec/server/account_record.h"
#include "libexec/server/mysql/listener.h"
#include "libexec/server/server_context.h"

namespace stele {

// They stop in reverse order.
struct Server::Parts {
  ServerContext context;
  mysql::Listener mysql{context};
};

Server::Server(std::shared_ptr<Store> store, ServerOptions options, ClusterHooks cluster) {
  // The first commit creates the database.
  if (!store->Exists()) ChangeAccount(*store, std::string(kRootUser), [](auto&) {});
  parts_.reset(new Parts{{std::move(store), std::move(options), std::move(cluster)}});
}

Server::~Server() = default;

uint16_t Server::mysql_port() const { return parts_->mysql.port(); }

uint16_t Server::http_port() const { return parts_->context.options.http_port; }

}  // namespace stele
