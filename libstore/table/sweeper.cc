#include "libstore/table/sweeper.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <set>
#include <unordered_set>

#include "libstore/base/error.h"
#include "libstore/catalog/definitions.h"
#include "libstore/catalog/file_lock.h"
#include "libstore/table/database.h"

namespace stele {
namespace {

constexpr size_t kIdDigits = 15;  // Hexadecimal.
constexpr uint64_t kIdCount = uint64_t{1} << (4 * kIdDigits);
// Each takes a descriptor. The next sweep takes the rest.
constexpr size_t kMostWritersPerSweep = 128;

std::optional<uint64_t> ParseId(std::string_view text) {
  uint64_t id = 0;
  const char* const end = text.data() + text.size();
  if (text.size() != kIdDigits || std::from_chars(text.data(), end, id, 16).ptr != end) return {};
  return id;
}

std::optional<Descriptor> TryLockId(const Database& database, uint64_t id) {
  return TryLockSlot(database.paths().LockFile("writers"), id);
}

// By id, each with its lock, so that no other sweeper repeats the work.
std::map<std::string, Descriptor> LockDeadWriters(Database& database) {
  const auto list_marks = [&] { return database.file_system().List(database.paths().writers()); };
  std::map<std::string, Descriptor> dead;
  for (const std::string& mark : list_marks()) {
    const std::optional<uint64_t> id = ParseId(mark);
    if (!id) continue;
    if (auto lock = TryLockId(database, *id)) dead.emplace(mark, std::move(*lock));
    if (dead.size() == kMostWritersPerSweep) break;
  }
  if (dead.empty()) return dead;
  // Some may have ended in good order since they were listed.
  const std::vector<std::string> marks = list_marks();
  std::erase_if(dead,
                [&](const auto& writer) { return std::ranges::count(marks, writer.first) == 0; });
  return dead;
}

}  // namespace

WriterId WriterId::Take(Database& database) {
  const uint64_t id = RandomId() % kIdCount;
  std::optional<Descriptor> lock = TryLockId(database, id);
  Ensure(lock.has_value(), "a random writer id is free");
  return {fmt::format("{:0{}x}", id, kIdDigits), std::move(*lock)};
}

std::string WriterId::FileName(uint64_t number, std::string_view suffix) const {
  return fmt::format("{}-{}{}", text, number, suffix);
}

bool IsWriterRunning(const Database& database, std::string_view file_name) {
  const std::optional<uint64_t> id = ParseId(file_name.substr(0, kIdDigits));
  return id && IsSlotLocked(database.paths().LockFile("writers"), *id);
}

void SweepDeadWriters(Database& database) {
  const std::map<std::string, Descriptor> dead = LockDeadWriters(database);
  if (dead.empty()) return;
  // Read only now, so that it holds whatever those writers committed.
  const std::shared_ptr<const StoredSnapshot> latest = database.Latest();
  const bool is_durable = latest->version() <= database.catalog().DurableVersion();
  std::unordered_set<std::string> on_record;
  for (FileRecord& file : AllFiles(latest->state())) on_record.insert(std::move(file.name));

  FileSystem& files = database.file_system();
  std::set<std::string> unsettled;  // A power cut could still undo their commits.
  for (const std::string& name : files.List(database.paths().data())) {
    const std::string writer = name.substr(0, kIdDigits);
    if (!dead.contains(writer)) continue;
    if (!on_record.contains(name)) {
      database.data_files().Remove(name);
    } else if (!is_durable) {
      unsettled.insert(writer);
    }
  }
  files.SyncDirectory(database.paths().data());
  for (const auto& [writer, lock] : dead) {
    if (!unsettled.contains(writer)) files.Remove(database.paths().WriterFile(writer));
  }
}

}  // namespace stele
