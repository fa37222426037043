#include "libexec/session/colocation_statements.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "libstore/catalog/colocation.h"
#include "libstore/table/stored_snapshot.h"

namespace stele {

ResultTable ShowColocationGroups(const Snapshot& snapshot) {
  return ShowColocationGroups(
      ListColocationGroups(dynamic_cast<const StoredSnapshot&>(snapshot).state()));
}

ResultTable ShowColocationGroups(const std::vector<ColocationGroup>& groups) {
  ResultTable result({CountColumn("GroupId"), TextColumn("GroupName"), TextColumn("TableIds"),
                      CountColumn("BucketsNum"), CountColumn("ReplicationNum"),
                      TextColumn("DistCols"), TextColumn("IsStable"), TextColumn("TableNames"),
                      TextColumn("ErrorMsg")});
  for (const ColocationGroup& group : groups) {
    std::string ids;
    std::string names;
    std::string error;
    int64_t replicas = 1;
    for (const ColocatedTable& table : group.tables) {
      const std::string_view separator = ids.empty() ? "" : ", ";
      ids += fmt::format("{}{}", separator, table.id);
      names += fmt::format("{}{}", separator, table.name.ToString());
      replicas = std::max(replicas, table.replicas.value_or(1));
      if (error.empty() && !table.misfit.empty()) {
        error = fmt::format("{}: {}", table.name.ToString(), table.misfit);
      }
    }
    const ColocatedTable& oldest = group.tables[0];
    result.AddRow({Value::Integer(oldest.id), Value::Text(group.name), Value::Text(ids),
                   Value::Integer(oldest.buckets), Value::Integer(replicas),
                   Value::Text(oldest.bucket_types), Value::Text(error.empty() ? "true" : "false"),
                   Value::Text(names), Value::Text(error)});
  }
  return result;
}

}  // namespace stele
