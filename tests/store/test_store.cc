#include "tests/store/test_store.h"

#include <algorithm>

#include "libstore/column/column_builder.h"

namespace stele {

std::ostream& operator<<(std::ostream& out, const Row& row) {
  const auto number = [](std::optional<int64_t> n) { return n ? std::to_string(*n) : "NULL"; };
  return out << number(row.id) << ',' << row.tag.value_or("NULL") << ',' << number(row.sequence)
             << ',' << row.text;
}

std::ostream& operator<<(std::ostream& out, ErrorCode code) { return out << ErrorCodeName(code); }

TableSchema RowSchema(KeyModel model, uint32_t buckets, bool has_sequence) {
  TableSchema schema;
  const auto add = [&](const char* name, DataType type) {
    schema.columns.emplace_back().name = name;
    schema.columns.back().type = type;
  };
  add("id", DataType::BigInt());
  add("tag", DataType::Varchar(40));
  add("sequence", DataType::Int());
  add("text", DataType::String());
  schema.columns.back().nullable = false;
  schema.model = model;
  schema.key = {0, 1};
  schema.bucket_columns = {0};
  schema.buckets = buckets;
  schema.properties = {{"history.ttl_seconds", "0"}};
  if (has_sequence) schema.sequence_column = 2;
  return schema;
}

Batch ToBatch(const Rows& rows) {
  Batch batch{{}, rows.size()};
  for (const Physical form :
       {Physical::kInt64, Physical::kString, Physical::kInt64, Physical::kString}) {
    batch.columns.push_back(Column::Allocate(form, rows.size()));
  }
  std::vector<uint8_t*> nulls;
  for (Column& column : batch.columns) nulls.push_back(column.AllocateNulls());
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto put_number = [&](size_t c, const std::optional<int64_t>& number) {
      nulls[c][i] = number ? 0 : 1;
      batch.columns[c].mutable_values<int64_t>()[i] = number.value_or(static_cast<int64_t>(i));
    };
    const auto put_text = [&](size_t c, const std::optional<std::string>& text) {
      nulls[c][i] = text ? 0 : 1;
      batch.columns[c].mutable_values<StringRef>()[i] =
          batch.columns[c].mutable_heap().Copy(text.value_or(std::to_string(i)));
    };
    put_number(0, rows[i].id);
    put_text(1, rows[i].tag);
    put_number(2, rows[i].sequence);
    put_text(3, rows[i].text);
  }
  return batch;
}

Rows FromBatch(const Batch& batch) {
  Rows rows(batch.rows);
  const std::vector<Column>& columns = batch.columns;
  for (size_t i = 0; i < batch.rows; ++i) {
    if (!columns[0].IsNull(i)) rows[i].id = columns[0].values<int64_t>()[i];
    if (!columns[1].IsNull(i)) rows[i].tag = columns[1].TextAt(i).view();
    if (!columns[2].IsNull(i)) rows[i].sequence = columns[2].values<int64_t>()[i];
    rows[i].text = columns[3].TextAt(i).view();
  }
  return rows;
}

Rows NumberedRows(int64_t first, int64_t count, const std::string& text) {
  Rows rows;
  for (int64_t id = first; id < first + count; ++id) rows.push_back({id, "", 0, text});
  return rows;
}

void Change(Store& store, const std::function<void(Transaction&)>& change) {
  const std::unique_ptr<Transaction> transaction = store.Begin();
  change(*transaction);
  transaction->Commit();
}

void CreateTable(Store& store, const TableSchema& schema, const TableName& name) {
  Change(store, [&](Transaction& transaction) { transaction.CreateTable(name, schema); });
}

std::unique_ptr<Transaction> BeginWrite(Store& store, const Rows& rows, const TableName& name) {
  std::unique_ptr<Transaction> transaction = store.Begin();
  transaction->Write(name).Append(0, ToBatch(rows));
  return transaction;
}

CommitResult Upsert(Store& store, const Rows& rows, const TableName& name) {
  return BeginWrite(store, rows, name)->Commit();
}

Rows ScanRows(const std::shared_ptr<const TableSnapshot>& table, ScanSpec spec) {
  spec.columns = {0, 1, 2, 3};
  const TableScan scan(table, std::move(spec));
  const std::unique_ptr<ScanCursor> cursor = scan.NewCursor();
  Rows rows;
  for (size_t morsel = 0; morsel < scan.morsel_count(); ++morsel) {
    cursor->Seek(morsel);
    for (Batch batch; cursor->Next(batch);) {
      std::ranges::move(FromBatch(batch), std::back_inserter(rows));
    }
  }
  std::sort(rows.begin(), rows.end());
  return rows;
}

Rows ScanRows(Store& store, const TableName& name) {
  return ScanRows(store.Read()->GetTable(name));
}

std::set<std::string> FilesIn(const std::string& folder) {
  const std::vector<std::string> names = LocalFileSystem()->List(folder);
  return {names.begin(), names.end()};
}

uint64_t BytesIn(const std::string& folder) {
  uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) bytes += entry.file_size();
  return bytes;
}

bool HasNoLeftovers(Store& store) {
  const std::shared_ptr<const Snapshot> snapshot = store.Read();
  uint64_t bytes = 0;
  for (const TableListing& listing : snapshot->ListTables("main")) {
    if (!listing.is_view) bytes += snapshot->GetTable({"main", listing.name})->Layout().bytes;
  }
  const std::string data = store.directory() + "/data";
  const auto is_empty = [&](const std::string& name) {
    return std::filesystem::is_empty(data + "/" + name);
  };
  return bytes == BytesIn(data) && std::ranges::none_of(FilesIn(data), is_empty) &&
         FilesIn(store.directory() + "/writers").empty();
}

Error ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  return {ErrorCode::kInternal, "no error"};
}

bool Mentions(const Error& error, const std::string& text) {
  return std::string_view(error.what()).find(text) != std::string_view::npos;
}

}  // namespace stele
