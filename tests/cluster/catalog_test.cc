// What the Catalog interface promises, on RocksDB and on etcd, and then what only etcd can meet.
#include <csignal>
#include <random>

#include "libexec/cluster/net/etcd.h"
#include "tests/cluster/fixture.h"

namespace stele {
namespace {

using namespace std::chrono_literals;
using doctest::Contains;

const KeyRange kTestKeys = KeyRange::WithPrefix("z");

// Each gives two users of one catalog.
struct OnRocksDb {
  OnRocksDb() {
    DatabaseDirectory(directory.path()).Create(*LocalFileSystem());
    for (auto& catalog : catalogs)
      catalog = OpenLocalCatalog(DatabaseDirectory(directory.path()), 1s);
  }
  Catalog& one() { return *catalogs[0]; }
  Catalog& other() { return *catalogs[1]; }

  TempDirectory directory;
  std::unique_ptr<Catalog> catalogs[2];
};

struct OnEtcd {
  OnEtcd() {
    cluster.options.store.lock_timeout = 1s;
    cluster.Start(1);
    cluster.Start(2);
  }
  Catalog& one() { return CatalogOf(*cluster.node(1).store()); }
  Catalog& other() { return CatalogOf(*cluster.node(2).store()); }

  Etcd Client() { return {cluster.options.etcd_urls, cluster.options.cluster + "/", {}, 30s}; }
  // As when the node has been paused for longer than its lease.
  void ExpireLease(NodeId node) {
    const EtcdResult found = Client().Run({.reads = {OnlyKey(fmt::format("live/{}", node))}});
    Client().RevokeLease(found.reads[0].at(0).lease);
  }

  TestCluster cluster{SharedEtcd(), 0};
};

uint64_t PutOne(Catalog& catalog, const std::string& key, const std::string& value) {
  return catalog.Commit([&](CatalogEdit& edit) { edit.Put(key, value); });
}

void Increment(CatalogEdit& edit) {
  edit.Put("z", std::to_string(std::stoi(edit.Get("z").value_or("0")) + 1));
}

TEST_CASE_TEMPLATE("each version reads as a map would, and stays as it was", On, OnRocksDb,
                   OnEtcd) {
  On on;
  std::mt19937 random(7);
  const auto any_key = [&] { return fmt::format("z{:02}", random() % 60); };
  std::map<std::string, std::string> model;
  std::vector<std::pair<PinnedState, std::map<std::string, std::string>>> versions;
  for (uint64_t version = 1; version <= 40; ++version) {
    CatalogEdit::Changes changes;
    for (size_t left = 1 + random() % 12; left > 0; --left) {
      changes[any_key()] = random() % 3 == 0 ? std::nullopt : std::optional(any_key());
    }
    const auto apply = [&](CatalogEdit& edit) {
      for (const auto& [key, value] : changes) value ? edit.Put(key, *value) : edit.Delete(key);
    };
    CHECK((version % 2 == 0 ? on.one() : on.other()).Commit(apply) == version);
    for (const auto& [key, value] : changes) {
      model.erase(key);
      if (value) model[key] = *value;
    }
    versions.emplace_back(on.one().Read(), model);
    CHECK(versions.back().first.state->version() == version);
  }
  for (const auto& [pinned, expected] : versions) {
    const std::string from = any_key();
    CatalogState::Entries rest(expected.lower_bound(from), expected.end());
    CHECK(pinned.state->Scan({from, kTestKeys.end}, CatalogState::kAll) == rest);
    rest.resize(std::min<size_t>(rest.size(), 3));
    CHECK(pinned.state->Scan({from, kTestKeys.end}, 3) == rest);
    CHECK(pinned.state->Get(from).has_value() == expected.contains(from));
  }
}

TEST_CASE_TEMPLATE("an empty or failed edit makes no version", On, OnRocksDb, OnEtcd) {
  On on;
  PutOne(on.one(), "z", "kept");
  const PinnedState before = on.one().Read();
  CHECK(on.other().Commit([](CatalogEdit&) {}) == 1);
  const auto fail = [](CatalogEdit& edit) {
    edit.Put("z", "lost");
    Fail(ErrorCode::kConflict, "no");
  };
  CHECK(FailureOf([&] { on.other().Commit(fail); }) == "conflict: no");
  CHECK(on.one().Read().state == before.state);
  CHECK(on.one().DurableVersion() == 1);
  const auto skip = [](CatalogEdit& edit) {
    edit.SkipToVersion(50);
    edit.Put("z", "later");
  };
  CHECK(on.other().Commit(skip) == 50);
  CHECK(on.one().Read().state->version() == 50);
}

TEST_CASE_TEMPLATE("concurrent commits each build on the one before", On, OnRocksDb, OnEtcd) {
  On on;
  {
    std::vector<std::jthread> writers;
    for (Catalog* catalog : {&on.one(), &on.one(), &on.other(), &on.other()}) {
      writers.emplace_back([catalog] {
        for (int done = 0; done < 15;) {
          done += FailureOf([&] { catalog->Commit(Increment); }) == "no error" ? 1 : 0;
        }
      });
    }
  }
  CHECK(on.one().Read().state->Get("z") == "60");
  CHECK(on.other().Read().state->version() == 60);
}

TEST_CASE_TEMPLATE("a commit may be far past etcd's limits", On, OnRocksDb, OnEtcd) {
  On on;
  on.one().Commit([](CatalogEdit& edit) {
    for (int i = 0; i < 3000; ++i) edit.Put(fmt::format("z{}", i), fmt::format("{:1000}", i));
  });
  const PinnedState read = on.other().Read();
  CHECK(read.state->Scan(kTestKeys, CatalogState::kAll).size() == 3000);
  CHECK(read.state->Get("z2999") == fmt::format("{:1000}", 2999));
}

TEST_CASE_TEMPLATE("a table's lock has one holder", On, OnRocksDb, OnEtcd) {
  On on;
  Hold lock = on.one().LockTable(5, "t");
  CHECK(FailureOf([&] { on.other().LockTable(5, "t"); }) == Contains("lock_timeout: table t"));
  CHECK(on.other().LockTable(55, "u") != nullptr);
  lock.reset();
  CHECK(on.other().LockTable(5, "t") != nullptr);
}

TEST_CASE_TEMPLATE("a reader's pin is seen by others until it goes", On, OnRocksDb, OnEtcd) {
  On on;
  PutOne(on.one(), "z", "1");
  PinnedState reader = on.other().Read();
  PutOne(on.one(), "z", "2");
  CHECK(Eventually([&] { return !on.one().IsPinnedBelow(1); }));
  CHECK(on.one().IsPinnedBelow(2));
  CHECK(on.other().IsPinnedBelow(2));
  reader = {};
  CHECK(Eventually([&] { return !on.one().IsPinnedBelow(2); }));
}

TEST_CASE_FIXTURE(OnEtcd, "an image replaces the log, and late nodes read it") {
  PutOne(one(), "zfirst", "kept");
  cluster.Stop(2);
  for (int i = 0; i < 6; ++i) PutOne(one(), "zbig", fmt::format("{:800000}", i));
  CHECK(Eventually([&] {
    return Client().Run({.reads = {KeyRange::WithPrefix("log/")}}).reads[0].size() == 1;
  }));
  PutOne(one(), "zlast", "after");
  cluster.Start(2);
  const PinnedState read = other().Read();
  CHECK(read.state->version() == 8);
  CHECK(read.state->Scan(kTestKeys, 9) == one().Read().state->Scan(kTestKeys, 9));
}

TEST_CASE_FIXTURE(OnEtcd, "a late node reads a log of several pages") {
  cluster.Stop(2);
  for (int i = 0; i < 150; ++i) one().Commit(Increment);
  cluster.Start(2);
  CHECK(other().Read().state->Get("z") == "150");
}

TEST_CASE_FIXTURE(OnEtcd, "a node that lost its lease cannot commit under its old lock or term") {
  Hold stale;
  SUBCASE("a lock") { stale = one().LockTable(5, "t"); }
  SUBCASE("the leader's term") { stale = cluster.node(1).Leadership(); }
  REQUIRE(stale != nullptr);
  const auto late = [&](CatalogEdit& edit) {
    ExpireLease(1);
    edit.Put("z", "late");
  };
  CHECK(FailureOf([&] { one().Commit(late); }) == Contains("conflict: this node lost its lease"));
  CHECK(other().LockTable(5, "t") != nullptr);
  // Its new session does not help.
  CHECK(FailureOf([&] { PutOne(one(), "z", "late"); }) == Contains("lost its lease"));
  CHECK(other().Read().state->version() == 0);
  stale.reset();
  CHECK(PutOne(one(), "z", "again") == 1);
}

TEST_CASE_FIXTURE(OnEtcd, "a commit whose answer is late is stored once") {
  std::jthread waker;
  CHECK(one().Commit([&](CatalogEdit& edit) {
    Increment(edit);
    if (waker.joinable()) return;
    SharedEtcd().Signal(SIGSTOP);
    waker = std::jthread([] {
      std::this_thread::sleep_for(1200ms);
      SharedEtcd().Signal(SIGCONT);
    });
  }) == 1);
  CHECK(other().Read().state->Get("z") == "1");
}

TEST_CASE_FIXTURE(OnEtcd, "a node notices that etcd has lost the catalog") {
  PutOne(one(), "z", "1");
  Client().Run({.erasures = {KeyRange::WithPrefix("log/")}});
  CHECK(FailureOf([&] { one().Read(); }) == Contains("corruption: etcd no longer has"));
  cluster.Stop(2);
  CHECK(FailureOf([&] { cluster.Start(2); }) == Contains("which this etcd does not hold"));
}

}  // namespace
}  // namespace stele
