#include <unistd.h>

#include <map>
#include <mutex>

#include "cli/common/quantities.h"
#include "cli/tabletctl/commands.h"
#include "libexec/formats/csv/reader.h"
#include "libstore/base/cancellation.h"
#include "libstore/base/names.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

class TextSource final : public ByteSource {
 public:
  TextSource(std::string name, std::string_view text) : ByteSource(std::move(name)), rest_(text) {}

  size_t Read(std::span<char> target) override {
    const size_t size = rest_.copy(target.data(), target.size());
    rest_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view rest_;
};

// Hands the keys that it is given to the table in their order, a batch at a time.
class KeyLookup {
 public:
  KeyLookup(const TableSnapshot& table, ResultWriter& results) : table_(table), results_(results) {
    for (const size_t position : table.schema().key) {
      const ColumnSchema& column = table.schema().columns[position];
      key_.columns.push_back({column.name, column.type, true, std::nullopt});
    }
  }

  void AddOperand(const std::string& text) {
    if (text == "-") return AddCsv(*OpenInput(text));
    if (key_.columns.size() == 1 && text != "\\N") return AddValue(text);
    TextSource row(fmt::format("key {}", QuoteForMessage(text)), text);
    AddCsv(row);
  }

  void Flush() {
    if (pending_.empty()) return;
    ThrowIfCancelled();
    const Batch keys = Concatenate(pending_);
    pending_.clear();
    pending_rows_ = 0;
    const Batch rows = table_.Get(keys);
    if (rows.rows != 0) results_.Write(rows);
    absent_ += keys.rows - rows.rows;
  }

  uint64_t absent() const { return absent_; }

 private:
  void AddValue(const std::string& text) {
    const InputColumn& column = key_.columns[0];
    const std::optional<Value> value = ParseValue(text, column.type);
    if (!value) {
      Fail(ErrorCode::kBadInput, "key {} does not fit column {}, which is {}",
           QuoteForMessage(text), column.name, ToString(column.type));
    }
    Add({{Column::Repeat(column.type.physical(), *value, 1)}, 1});
  }

  void AddCsv(ByteSource& source) {
    CsvOptions options;
    options.separator = ',';
    options.header = false;
    options.known_to_be_csv = true;
    std::mutex mutex;
    std::map<uint64_t, Batch> early;
    uint64_t next = 0;
    const auto add_in_order = [&](uint64_t position, const Batch& keys) {
      const std::lock_guard lock(mutex);
      early.emplace(position, keys);
      while (auto ready = early.extract(next)) {
        Add(std::move(ready.mapped()));
        ++next;
      }
    };
    InputSummary summary;
    ReadCsv(source, key_, options, add_in_order, summary);
  }

  void Add(Batch keys) {
    if (keys.rows == 0) return;
    pending_rows_ += keys.rows;
    pending_.push_back(std::move(keys));
    if (pending_rows_ >= kBatchRows) Flush();
  }

  const TableSnapshot& table_;
  ResultWriter& results_;
  InputTarget key_;
  std::vector<Batch> pending_;
  size_t pending_rows_ = 0;
  uint64_t absent_ = 0;
};

}  // namespace

void GetRows(const Invocation& invocation) {
  const auto table = invocation.Read()->GetTable(TableName::Parse(invocation.operands[0]));
  if (!table->schema().is_keyed()) {
    Fail(ErrorCode::kInvalid,
         "{} is a DUPLICATE table, which has no key index; query it with tabletsql",
         QuoteForMessage(table->name().ToString()));
  }
  std::vector<ResultColumn> columns;
  for (const ColumnSchema& column : table->schema().columns)
    columns.push_back({column.name, column.type});

  const auto results = invocation.NewWriter(isatty(STDOUT_FILENO) != 0 ? "table" : "csv");
  results->Begin(columns);
  KeyLookup lookup(*table, *results);
  for (const std::string& key : std::span(invocation.operands).subspan(1)) lookup.AddOperand(key);
  lookup.Flush();
  results->End();
  if (lookup.absent() != 0) {
    invocation.tool.PrintSummary(
        fmt::format("{} of the keys not found", FormatCount(lookup.absent())));
  }
}

}  // namespace stele
