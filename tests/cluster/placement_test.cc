#include "libexec/cluster/replicas/placement.h"

#include <doctest/doctest.h>

#include <map>
#include <random>
#include <set>

namespace stele {
namespace {

// A cluster in which live nodes take their time to catch up.
struct PlacementModel {
  std::vector<PlacementUnit> Units() {
    std::vector<PlacementUnit> units;
    for (size_t t = 0; t < tables.size(); ++t) {
      if (!follows[t]) units.emplace_back();
      units.back().push_back(&tables[t]);
    }
    return units;
  }

  void AddTable() {
    const bool is_colocated = !tables.empty() && random() % 3 == 0;
    wire::Placement table;
    table.set_copies(is_colocated ? tables.back().copies() : 1 + random() % 3);
    // Half of them join their group later, from elsewhere.
    AddBuckets(table, is_colocated ? tables.back().buckets_size() : 1 + random() % 12,
               is_colocated && random() % 2 == 0 ? &tables.back() : nullptr, tables, backends);
    tables.push_back(table);
    follows.push_back(is_colocated);
  }

  // Returns whether anything is still to do.
  bool Step() {
    const auto encoded = [&] {
      std::string all;
      for (const wire::Placement& table : tables) all += table.SerializeAsString();
      return all;
    };
    const std::string before = encoded();
    Rearrange(Units(), backends);
    bool is_busy = encoded() != before;
    for (wire::Placement& table : tables) {
      for (wire::Bucket& bucket : *table.mutable_buckets()) {
        REQUIRE(std::ranges::count(bucket.replicas(), false, &wire::Replica::is_behind) >=
                table.copies());
        for (wire::Replica& replica : *bucket.mutable_replicas()) {
          if (!replica.is_behind() || !backends[replica.node() - 1].is_alive) continue;
          is_busy = true;
          if (random() % 2 == 0) continue;
          replica.set_is_behind(false);
          replica.set_is_new(false);
        }
      }
    }
    return is_busy;
  }

  std::mt19937 random;
  std::vector<BackendState> backends = {{1}, {2}, {3}, {4}};
  std::vector<wire::Placement> tables = {};
  std::vector<bool> follows = {};  // Whether a table is in the group of the one before it.
};

TEST_CASE("replicas settle evenly on the backends that stay, and a move never costs a copy") {
  for (uint32_t seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    PlacementModel model{std::mt19937(seed)};
    for (int event = 0; event < 10; ++event) {
      model.AddTable();
      if (event % 4 == 1) model.backends.push_back({model.backends.size() + 1});
      if (event % 4 == 3) {
        BackendState& lost = model.backends[model.random() % model.backends.size()];
        lost = {lost.id, lost.is_alive && model.random() % 2 == 0, true};
      }
      model.Step();
    }
    for (int steps = 0; model.Step();) REQUIRE(++steps < 200);

    for (const PlacementUnit& unit : model.Units()) {
      CHECK_FALSE(FindUnsettledBucket(unit));
      std::map<NodeId, int> held;
      for (const wire::Bucket& bucket : unit[0]->buckets()) {
        std::set<NodeId> nodes;
        for (const wire::Replica& replica : bucket.replicas()) nodes.insert(replica.node());
        CHECK(nodes.size() == unit[0]->copies());
        for (const NodeId node : nodes) ++held[node];
      }
      std::set<int> counts;
      for (const BackendState& backend : model.backends) {
        if (backend.is_given_up) {
          CHECK(held[backend.id] == 0);
        } else {
          counts.insert(held[backend.id]);
        }
      }
      CHECK(*counts.rbegin() - *counts.begin() <= 1);
    }
  }
}

}  // namespace
}  // namespace stele
