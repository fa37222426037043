// consumer DIRECTORY: creates a keyed table, upserts one key twice and prints the count of rows.
#include <iostream>

#include "libstore/table/store.h"

int main(int argc, char** argv) {
  using namespace stele;
  if (argc != 2) return 2;

  TableSchema schema;
  schema.columns.resize(1);
  schema.columns[0].name = "k";
  schema.columns[0].type = DataType::BigInt();
  schema.model = KeyModel::kUnique;
  schema.key = {0};
  schema.bucket_columns = {0};

  const TableName name = TableName::Parse("t");
  const std::shared_ptr<Store> store = Store::Open(argv[1]);
  const std::unique_ptr<Transaction> transaction = store->Begin();
  transaction->CreateTable(name, schema);
  transaction->Write(name).Append(0,
                                  {{Column::Repeat(Physical::kInt64, Value::Integer(42), 2)}, 2});
  transaction->Commit();

  std::cout << store->Read()->GetTable(name)->live_rows() << '\n';
}
