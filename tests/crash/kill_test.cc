#include <doctest/doctest.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <sstream>
#include <thread>

#include "tests/support/process.h"
#include "tests/support/temp_directory.h"

// Load n writes kOwnRows keys of its own, and overwrites kSharedRows keys that all loads share. Odd
// loads go to a keyed table and even ones to a DUPLICATE table, which would show a load stored
// twice.
namespace stele {
namespace {

constexpr int kLoaders = 4;
constexpr int kReaders = 2;
constexpr int kLoadsEach = 8;
constexpr int kOwnRows = 3000;
constexpr int kSharedRows = 500;
constexpr int kKilled = 128 + SIGKILL;

constexpr const char* kTables =
    "CREATE TABLE keyed (id BIGINT, n INT) UNIQUE KEY (id) DISTRIBUTED BY HASH (id) BUCKETS 3;"
    "CREATE TABLE plain (id BIGINT, n INT) DUPLICATE KEY (id) DISTRIBUTED BY HASH (id) BUCKETS 2";
constexpr const char* kCensus =
    "SELECT 'own', n, count(*) FROM keyed WHERE id >= 0 GROUP BY n UNION ALL "
    "SELECT 'shared', n, count(*) FROM keyed WHERE id < 0 GROUP BY n UNION ALL "
    "SELECT 'own', n, count(*) FROM plain GROUP BY n";

bool IsKeyed(int load) { return load % 2 == 1; }

std::string RowsOf(int load) {
  std::string csv = "id,n\n";
  const auto add = [&](int id) { csv += std::to_string(id) + "," + std::to_string(load) + "\n"; };
  for (int i = 0; i < kOwnRows; ++i) add(load * kOwnRows + i);
  for (int i = 1; i <= kSharedRows && IsKeyed(load); ++i) add(-i);
  return csv;
}

// Runs programs, and kills most of them at a random moment of their life.
class Killer {
 public:
  explicit Killer(unsigned seed) : random_(seed) {}

  ProcessResult Run(const std::vector<std::string>& command) {
    const auto start = std::chrono::steady_clock::now();
    Process process(command);
    const bool spare = lifetime_.count() == 0 || random_() % 4 == 0;
    if (!spare) {
      std::this_thread::sleep_for(lifetime_ * (random_() % 100) / 100);
      process.Signal(SIGKILL);
    }
    ProcessResult result = process.Wait();
    if (spare) lifetime_ = std::chrono::steady_clock::now() - start;
    return result;
  }

 private:
  std::mt19937 random_;
  std::chrono::nanoseconds lifetime_{0};
};

class Trial {
 public:
  std::vector<std::string> Command(const std::string& tool, std::vector<std::string> words) const {
    words.insert(words.begin(), {tool, "--db", directory_ / "db"});
    return words;
  }
  std::vector<std::string> Census() const {
    return Command("tabletsql", {"--no-header", "--format", "tsv", "-e", kCensus});
  }
  std::string Folder(const std::string& name) const { return directory_ / "db/" + name; }

  // Retries under one label until it is acknowledged.
  void Load(int load, Killer& killer) {
    const std::string label = std::to_string(load);
    const std::string file = directory_ / label + ".csv";
    WriteFile(file, RowsOf(load));
    const auto command =
        Command("loadtool", {IsKeyed(load) ? "keyed" : "plain", file, "--label", label});
    ProcessResult result = killer.Run(command);
    for (; result.status == kKilled; ++kills) result = killer.Run(command);
    CHECK_MESSAGE(result.status == 0, result.err);
    const std::lock_guard lock(mutex_);
    acknowledged_.insert(load);
  }

  std::set<int> Acknowledged() {
    const std::lock_guard lock(mutex_);
    return acknowledged_;
  }

  std::atomic<int> kills{0};

 private:
  TempDirectory directory_;
  std::mutex mutex_;
  std::set<int> acknowledged_;
};

// Every load is there whole or not at all, and those in `required` are there.
void CheckCensus(const ProcessResult& census, const std::set<int>& required) {
  CHECK_MESSAGE(census.status == 0, census.err);
  std::map<std::string, std::map<int, int>> counts;
  std::istringstream lines(census.out);
  std::string kind;
  for (int load = 0, rows = 0; lines >> kind >> load >> rows;) counts[kind][load] += rows;

  bool any_keyed = false;
  for (const auto& [load, rows] : counts["own"]) {
    CHECK(rows == kOwnRows);
    any_keyed |= IsKeyed(load);
  }
  CHECK(counts["shared"].size() == (any_keyed ? 1 : 0));
  for (const auto& [load, rows] : counts["shared"]) {
    CHECK(rows == kSharedRows);
    CHECK(counts["own"].contains(load));
  }
  for (const int load : required) CHECK(counts["own"].contains(load));
}

// The sum of a JSON document's numbers under one name.
uint64_t SumOf(const std::string& json, const std::string& name) {
  const std::string key = '"' + name + "\":";
  uint64_t sum = 0;
  for (size_t at = json.find(key); at != std::string::npos; at = json.find(key, at + 1)) {
    sum += std::stoull(json.substr(at + key.size()));
  }
  return sum;
}

TEST_CASE("under random SIGKILL no load is lost, torn or doubled, and no lock or file is left") {
  Trial trial;
  REQUIRE(Run(trial.Command("tabletsql", {"-e", kTables})).status == 0);
  {
    std::vector<std::jthread> readers;
    for (int reader = 0; reader < kReaders; ++reader) {
      readers.emplace_back([&, reader](const std::stop_token& stop) {
        Killer killer(100 + reader);
        while (!stop.stop_requested()) {
          const std::set<int> required = trial.Acknowledged();
          const ProcessResult census = killer.Run(trial.Census());
          if (census.status != kKilled) CheckCensus(census, required);
        }
      });
    }
    std::vector<std::jthread> loaders;
    for (int loader = 0; loader < kLoaders; ++loader) {
      loaders.emplace_back([&, loader] {
        Killer killer(loader);
        for (int i = 0; i < kLoadsEach; ++i) trial.Load(loader * kLoadsEach + i, killer);
      });
    }
  }
  CHECK(trial.kills > 0);
  CHECK(trial.Acknowledged().size() == kLoaders * kLoadsEach);
  CheckCensus(Run(trial.Census()), trial.Acknowledged());

  // A write that may not wait finds every lock free, and clears up after the dead.
  for (const char* table : {"keyed", "plain"}) {
    const std::string insert = std::string("INSERT INTO ") + table + " VALUES (1, 1)";
    const ProcessResult result =
        Run(trial.Command("tabletsql", {"--lock-timeout", "1ms", "-e", insert}));
    CHECK_MESSAGE(result.status == 0, result.err);
  }
  CHECK(std::filesystem::is_empty(trial.Folder("writers")));
  uint64_t stored_bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(trial.Folder("data"))) {
    CHECK(file.file_size() != 0);
    stored_bytes += file.file_size();
  }
  const std::string tables = Run(trial.Command("tabletctl", {"tables", "--json"})).out;
  CHECK(stored_bytes == SumOf(tables, "bytes") + SumOf(tables, "bytes_retained"));
}

TEST_CASE("a database whose creation is killed at any moment can be created again") {
  Killer killer(1);
  for (int round = 0; round < 20; ++round) {
    const Trial trial;
    const auto create = trial.Command(
        "tabletsql", {"-e", "CREATE TABLE IF NOT EXISTS t (k INT); INSERT INTO t VALUES (7)"});
    killer.Run(create);
    const ProcessResult again = Run(create);
    CHECK_MESSAGE(again.status == 0, again.err);
    CHECK(Run(trial.Command("tabletsql", {"--no-header", "-e", "SELECT max(k) FROM t"})).out ==
          "7\n");
  }
}

}  // namespace
}  // namespace stele
