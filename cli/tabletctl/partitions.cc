#include "cli/tabletctl/commands.h"
#include "libstore/table/table_partitions.h"

namespace stele {

void ListTablePartitions(const Invocation& invocation) {
  const auto table = invocation.Read()->GetTable(TableName::Parse(invocation.operands[0]));
  ResultTable listing({TextColumn("partition"),
                       CountColumn("partition_id"),
                       {"temporary", DataType::Boolean()},
                       TextColumn("values"),
                       CountColumn("version"),
                       CountColumn("buckets"),
                       CountColumn("rowsets"),
                       CountColumn("segments"),
                       CountColumn("rows_live"),
                       CountColumn("rows_deleted"),
                       CountColumn("bytes")});
  for (const bool temporary : {false, true}) {
    for (const auto& [partition, values, layout] : DescribePartitions(*table, temporary)) {
      listing.AddRow({Value::Text(partition.name), Value::Integer(partition.id),
                      Value::Integer(temporary), Value::Text(values),
                      Value::Integer(partition.data_version), Value::Integer(partition.buckets),
                      Value::Integer(layout.rowsets), Value::Integer(layout.segments),
                      Value::Integer(layout.rows_live), Value::Integer(layout.rows_deleted),
                      Value::Integer(layout.bytes)});
    }
  }
  invocation.Print(listing);
}

}  // namespace stele
