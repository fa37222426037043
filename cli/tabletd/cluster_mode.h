#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/common/tool.h"
#include "libexec/cluster/node.h"
#include "libexec/server/server.h"

namespace stele {

// The options that make tabletd a node of a cluster, and what follows from them.
class ClusterMode {
 public:
  explicit ClusterMode(Tool& tool);

  // Null without --etcd. Throws Error(kUsage) for options that do not go together.
  std::unique_ptr<ClusterNode> Join() const;
  // Whether it is to do --import or --export instead of serving.
  bool moves_database() const { return import_from_ || export_to_; }
  void MoveDatabase(ClusterNode& node) const;

 private:
  void CheckOptions() const;

  const Tool& tool_;
  NodeOptions options_;
  std::optional<std::string> import_from_;
  std::optional<std::string> export_to_;
  std::string given_;  // The last of these options, other than --etcd.
};

ClusterHooks HooksOf(ClusterNode& node);

}  // namespace stele
